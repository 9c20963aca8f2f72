import "./ui/tokens.css";
import "./ui/base.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./shell/App";
import { dropStaleKey, takeLinkedKey } from "./shell/credential";

// Radix's scroll lock adds a style element, and looks under this name for the policy's nonce.
const nonce = document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce;
Object.assign(window, { __webpack_nonce__: nonce });

const root = createRoot(document.getElementById("root") ?? document.body);

function start(linkedKey: string | null) {
  root.render(
    <StrictMode>
      <App key={linkedKey} linkedKey={linkedKey} />
    </StrictMode>,
  );
}

start(takeLinkedKey());
addEventListener("hashchange", () => {
  const key = takeLinkedKey();
  if (key) start(key);
});
addEventListener("storage", dropStaleKey);
