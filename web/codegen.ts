// Writes a `.generated.ts` file beside each `.graphql` file: its types, and its operations as text.
import type { CodegenConfig } from "@graphql-codegen/cli";

export default {
  schema: "../schema.graphql",
  documents: "{client,console,widget}/src/**/*.graphql",
  ignoreNoDocuments: true,
  generates: {
    ".": {
      preset: "near-operation-file",
      plugins: ["typescript-operations", "./codegen-strings.cjs"],
      config: {
        scalars: {
          ID: "string",
          Date: "string",
          DateTime: "string",
          JSON: "unknown",
          Long: "number",
        },
        strictScalars: true,
        namingConvention: "keep",
        useTypeImports: true,
      },
    },
  },
} satisfies CodegenConfig;
