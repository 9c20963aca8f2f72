// What calls have made that a person can take away or open.

import type { ToolCall } from "@antiphon/client";
import { asList, asObject, asText } from "../json";

type Call = Pick<ToolCall, "name" | "state" | "result">;

/** A command that meets a limit fails, and may still have shared files. */
export function filesOf({ result }: Call) {
  return [result, ...asList(asObject(result).files)]
    .map(asObject)
    .map(({ fileId, name }) => ({ id: asText(fileId), name: asText(name) || "File" }))
    .filter(({ id }) => id.startsWith("fil_"));
}

export function definitionOf({ name, state, result }: Call) {
  const { definitionId, kind, created, on, name: title } = asObject(result);
  if (name !== "upsert_agent" || state !== "SUCCEEDED" || !definitionId) return [];
  return [
    {
      __typename: kind === "ROUTINE" ? ("Routine" as const) : ("Agent" as const),
      id: asText(definitionId),
      name: asText(title),
      created: created === true,
      on: on === true,
    },
  ];
}
