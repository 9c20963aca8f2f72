// A call of the sandbox, as a terminal would show it.

import { JsonView, Text } from "../../ui";
import { asList, asObject, asText, isObject } from "./json";

/** Empty for any other call, and for one whose details are hidden. */
export function commandOf(tool: string, given: unknown): string {
  return tool === "run_command" ? asText(asObject(given).command) : "";
}

export function Command({ given, result = null }: { given: unknown; result?: unknown }) {
  const { command, share } = asObject(given);
  const shared = asList(share).map(asText).join(", ");
  return (
    <>
      <JsonView label="command" value={command} />
      {shared && <Text muted>Files to hand over: {shared}</Text>}
      {isObject(result) && "output" in result ? (
        <Output {...result} />
      ) : (
        result !== null && <JsonView label="result" value={result} />
      )}
    </>
  );
}

function Output({ output, exitCode, note }: Record<string, unknown>) {
  const words = [
    typeof exitCode === "number" && `Exit code ${exitCode}.`,
    !output && "It printed nothing.",
    asText(note),
  ];
  return (
    <>
      {Boolean(output) && <JsonView label="output" value={output} />}
      <Text muted>{words.filter(Boolean).join(" ")}</Text>
    </>
  );
}
