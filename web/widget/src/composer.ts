// The box to write in, with its attachments, Send and Stop.

import type { PendingSend } from "@antiphon/client";
import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import type { Chat } from "./chat";
import { iconButton } from "./icons";

/** What the person has typed and attached. It outlasts a conversation. */
export interface Unsent {
  text: string;
  /** One without an `id` is being uploaded. */
  files: { name: string; id?: string; note?: string | null }[];
}

/** Puts a message that was not sent before whatever has been typed since. */
export function takeBack(unsent: Unsent, { text, fileIds }: PendingSend["input"]) {
  unsent.text = [text, unsent.text].filter(Boolean).join("\n\n");
  for (const id of fileIds ?? []) unsent.files.push({ id, name: "Attached file" });
}

export function composer(chat: Chat, unsent: Unsent, placeholder: string, sent: () => void) {
  const { session, status } = chat.state;
  const fileIds = unsent.files.flatMap((file) => file.id ?? []);
  const ready =
    (unsent.text.trim() || fileIds.length) &&
    fileIds.length === unsent.files.length &&
    status !== "gone";

  function send() {
    if (!ready) return;
    const { text } = unsent;
    unsent.text = "";
    unsent.files = [];
    sent();
    void chat.store.send({ text, fileIds });
  }

  function remove(entry: object) {
    unsent.files = unsent.files.filter((each) => each !== entry);
    chat.changed();
  }

  async function attach(file: File) {
    const entry = { name: file.name };
    unsent.files.push(entry);
    await chat.act(async () => Object.assign(entry, await chat.client.upload(file)));
    if (!("id" in entry)) remove(entry);
  }

  function pick() {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.onchange = () => [...(input.files ?? [])].map(attach);
    input.click();
  }

  return html`
    <div class="composer" part="composer">
      ${unsent.files.map(
        (file) =>
          html`<p class="file note">
            <span>${file.name} ${file.id ? file.note : "(uploading…)"}</span>
            ${iconButton("close", `Remove ${file.name}`, () => remove(file))}
          </p>`,
      )}
      ${iconButton("clip", "Attach files", pick)}
      <textarea
        rows="1"
        aria-label="Message"
        placeholder=${placeholder}
        .value=${live(unsent.text)}
        @input=${({ target }: Event) => {
          if (target instanceof HTMLTextAreaElement) unsent.text = target.value;
          chat.changed();
        }}
        @keydown=${(event: KeyboardEvent) => {
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          send();
        }}
      ></textarea>
      ${session && session.phase !== "IDLE" ? iconButton("stop", "Stop", () => chat.act(chat.store.stop)) : nothing}
      ${iconButton("send", "Send", send, !ready)}
    </div>
  `;
}
