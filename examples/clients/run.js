// Runs a React example without a browser: node run.js FILE SESSION_ID MESSAGE
// It types the message into the page, and prints the page's lines each time that they change.
import { readFile } from "node:fs/promises";
import { basename } from "node:path";

import { build } from "esbuild";
import { JSDOM } from "jsdom";

const [file, sessionId, message] = process.argv.slice(2);
const { ANTIPHON_URL: url = "http://127.0.0.1:8000", ANTIPHON_KEY: token } = process.env;

// In an application, the bundler applies Relay's Babel plugin.
async function withRelayTags({ path }) {
  const { transformAsync } = await import("@babel/core");
  const options = { filename: path, plugins: ["relay"], parserOpts: { plugins: ["jsx"] } };
  const { code } = await transformAsync(await readFile(path, "utf8"), options);
  return { contents: code, loader: "jsx" };
}

const outfile = `${import.meta.dirname}/dist/${basename(file)}.js`;
await build({
  entryPoints: [file],
  outfile,
  bundle: true,
  format: "esm",
  jsx: "automatic",
  packages: "external",
  plugins: [{ name: "relay", setup: (it) => it.onLoad({ filter: /Chat\.jsx$/ }, withRelayTags) }],
});

const { window } = new JSDOM("<main></main>");
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;
const { createElement } = await import("react");
const { createRoot } = await import("react-dom/client");
const { default: App } = await import(outfile);

const page = document.querySelector("main");
let typed = false;
new window.MutationObserver(() => {
  const lines = [...page.querySelectorAll("li, [role=alert]")].map((line) => line.textContent);
  console.log(JSON.stringify(lines));
  const input = page.querySelector("input");
  if (!input || typed) return;
  typed = true;
  // Past React's own setter, so that it takes this for typing.
  Reflect.set(window.HTMLInputElement.prototype, "value", message, input);
  input.dispatchEvent(new window.Event("input", { bubbles: true }));
  setTimeout(() => page.querySelector("button").click());
}).observe(page, { subtree: true, childList: true, characterData: true });

createRoot(page).render(createElement(App, { url, token, sessionId }));
