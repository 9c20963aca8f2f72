// Compiles the package into a folder that `npm pack` can take: `dist`, or the one that is named.
// The manifest here points at the source, so that the console and the widget need no build of it.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const out = process.argv[2] ?? "dist";
if (out === "dist") rmSync(out, { recursive: true, force: true });
execFileSync("tsc", ["-p", "tsconfig.build.json", "--outDir", out], { stdio: "inherit" });

const {
  scripts,
  private: _,
  exports,
  ...manifest
} = JSON.parse(readFileSync("package.json", "utf8"));
manifest.exports = Object.fromEntries(
  Object.entries(exports).map(([name, path]) => [name, path.replace(/src\/(.*)\.ts$/, "$1.js")]),
);
writeFileSync(`${out}/package.json`, JSON.stringify(manifest, null, 2));
copyFileSync("../../LICENSE", `${out}/LICENSE`);
