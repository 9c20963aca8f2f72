// Reads a message from a linked thread, whose text is wrapped for the model.

import type { Message } from "@antiphon/client";
import { parseJson } from "../../../definitions/draft";
import { asList, asObject, asText } from "../json";

/** The server escapes `<` and line breaks in the JSON, so nothing that was written can end it. */
const EVENT = /^<user_data>\n([^\n]*)\n<\/user_data>$/m;

export function readOutside({ text, speaker }: Message) {
  const event = asObject(parseJson(EVENT.exec(text)?.[1] ?? ""));
  const sender = asObject(event.sender);
  return {
    name: speaker ?? `${asText(sender.name) || asText(sender.id) || "Someone"} (Slack)`,
    text: typeof event.text === "string" ? event.text : text,
    files: asList(event.files).map((file) => asText(asObject(file).name) || "a file"),
  };
}
