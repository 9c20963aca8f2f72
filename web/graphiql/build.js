// Bundles src/ into server/static/graphiql, with the licences of the packages that went in.

import { build } from "esbuild";
import { copyFile, readdir, readFile, rm, writeFile } from "node:fs/promises";

const OUT = "../../server/static/graphiql";
const BANNER = "/* Generated from web/graphiql by `make graphiql`. Licences: NOTICES.txt */";

// GraphiQL's stylesheet is mostly embedded fonts; main.css names the system's instead.
const withoutFonts = {
  name: "without-fonts",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(/@font-face\s*{[^}]*}/g, ""),
      loader: "css",
    }));
  },
};

async function notice(folder) {
  const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  const file = (await readdir(folder)).find((entry) => /^licen[cs]e/i.test(entry));
  const text = file
    ? await readFile(`${folder}/${file}`, "utf8")
    : `The package declares the ${license} licence and includes no text of it.`;
  return `${name} ${version} (${license})\n\n${text.trim().replaceAll("\r", "")}\n`;
}

await rm(OUT, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.js"],
  outdir: OUT,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  banner: { js: BANNER, css: BANNER },
  plugins: [withoutFonts],
  metafile: true,
});
await copyFile("src/index.html", `${OUT}/index.html`);

const folders = Object.values(metafile.outputs)
  .flatMap((output) => Object.keys(output.inputs))
  .flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const notices = await Promise.all([...new Set(folders)].sort().map(notice));
await writeFile(`${OUT}/NOTICES.txt`, notices.join(`\n${"-".repeat(80)}\n\n`));
