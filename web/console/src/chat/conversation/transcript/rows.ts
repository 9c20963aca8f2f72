// Turns messages into the rows of a transcript, and an answer's steps into what it shows.

import type { Draft, Message, SessionStore, ToolCall } from "@antiphon/client";

/** An answer is all the agent's steps in a row. Its key is its first step's id. */
export type Row =
  | { kind: "said" | "change"; key: string; message: Message }
  | { kind: "answer"; key: string; steps: Message[]; draft?: Draft };

export function toRows(messages: readonly Message[], hasOlder: boolean): Row[] {
  const rows: Row[] = [];
  for (const message of messages) {
    const last = rows.at(-1);
    const key = message.id;
    if (message.role !== "ASSISTANT") {
      rows.push({ kind: message.role === "USER" ? "said" : "change", key, message });
    } else if (last?.kind === "answer") last.steps.push(message);
    else rows.push({ kind: "answer", key, steps: [message] });
  }
  // An answer that may begin on an older page waits for it, so that no row changes as pages load.
  return hasOlder && rows.length > 1 && rows[0]?.kind === "answer" ? rows.slice(1) : rows;
}

export function withDraft(rows: Row[], draft: Draft | null): Row[] {
  if (!draft) return rows;
  const last = rows.at(-1);
  return last?.kind === "answer"
    ? [...rows.slice(0, -1), { ...last, draft }]
    : [...rows, { kind: "answer", key: draft.messageId, steps: [], draft }];
}

/** A thought, or a call. */
export type Work = string | ToolCall;
/** Text, or the work between two texts. */
export type Block = string | Work[];

export function toBlocks(steps: readonly Message[], draft: Draft | undefined): Block[] {
  const blocks: Block[] = [];
  function work(item: Work) {
    const last = blocks.at(-1);
    if (Array.isArray(last)) last.push(item);
    else blocks.push([item]);
  }
  for (const part of steps.flatMap((step) => step.parts)) {
    if (part.__typename === "ToolCall") work(part);
    else if (part.__typename === "ReasoningPart" && part.text.trim()) work(part.text);
    else if (part.__typename === "TextPart" && part.text.trim()) blocks.push(part.text);
  }
  if (draft?.reasoning.trim()) work(draft.reasoning);
  if (draft?.text.trim()) blocks.push(draft.text);
  return blocks;
}

/** The text of the answer that `end` is a step of, with any steps that are not loaded yet. */
export async function wholeAnswer(store: SessionStore, end: Message): Promise<string> {
  let loaded = 0;
  for (;;) {
    const { messages, hasOlder } = store.getSnapshot();
    const answers = toRows(messages, false).map((row) => (row.kind === "answer" ? row.steps : []));
    const steps = answers.find((each) => each.some(({ id }) => id === end.id)) ?? [end];
    if (!hasOlder || steps !== answers[0] || messages.length === loaded) {
      return toBlocks(steps, undefined)
        .filter((block) => typeof block === "string")
        .join("\n\n");
    }
    loaded = messages.length;
    await store.loadOlder();
  }
}
