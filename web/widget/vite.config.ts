import { defineConfig } from "vite";

export default defineConfig({
  publicDir: false,
  plugins: [
    {
      // Minifiers leave the indentation inside Lit's templates.
      name: "unindent",
      transform: {
        filter: { id: /widget\/src\/\w+\.ts$/ },
        handler: (code) => code.replace(/\n[ \t]+/g, "\n"),
      },
    },
  ],
  build: {
    outDir: "../../server/static/widget",
    emptyOutDir: true,
    license: { fileName: "NOTICES.txt" },
    target: ["chrome123", "firefox120", "safari17.5"], // the first with light-dark()
    modulePreload: false,
    rolldownOptions: {
      input: "src/element.ts",
      output: { entryFileNames: "widget.js", comments: false },
    },
  },
});
