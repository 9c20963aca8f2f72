// Lint rules for the client, the console and the widget.
import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(globalIgnores(["graphiql", "**/dist", "**/*.generated.ts"]), {
  files: ["**/*.{ts,tsx}"],
  extends: [js.configs.recommended, ts.configs.recommendedTypeChecked],
  plugins: { "react-hooks": hooks },
  languageOptions: {
    parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
  },
  rules: {
    eqeqeq: ["error", "always", { null: "ignore" }],
    "react-hooks/rules-of-hooks": "error",
    "react-hooks/exhaustive-deps": "error",
    "@typescript-eslint/no-non-null-assertion": "error",
    "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    "no-restricted-syntax": [
      "error",
      {
        selector:
          "AssignmentExpression[left.property.name=/^(inner|outer)HTML$/], JSXAttribute[name.name='dangerouslySetInnerHTML']",
        message: "Render text as text, or through @antiphon/client/markdown.",
      },
    ],
  },
});
