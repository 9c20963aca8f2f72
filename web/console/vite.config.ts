import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = process.env.ANTIPHON_URL ?? "http://127.0.0.1:8000";

export default defineConfig(({ command }) => ({
  base: command === "build" ? "/static/console/" : "/",
  plugins: [react()],
  html: { cspNonce: "STYLE_NONCE" }, // the server puts a fresh one in its place
  build: {
    outDir: "../../server/static/console",
    emptyOutDir: true,
    license: { fileName: "NOTICES.txt" },
    cssTarget: ["chrome123", "firefox120", "safari17.5"], // the first with light-dark()
  },
  server: {
    proxy: { "^/(graphql|files|exports|hooks|static|widget.js)": { target: server, ws: true } },
  },
}));
