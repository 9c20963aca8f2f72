// Everything that scrolls: the welcome, the messages, and what waits for the person.

import type { PendingSend } from "@antiphon/client";
import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { repeat } from "lit-html/directives/repeat.js";
import { describe } from "./banner";
import { approvalCard, questionsCard, setupCard } from "./cards";
import type { Chat } from "./chat";
import { takeBack, type Unsent } from "./composer";
import { markdown } from "./markdown";
import { message } from "./message";

export function transcript(chat: Chat, unsent: Unsent, runLink: string | null) {
  const { store, state, viewerId } = chat;
  const { messages, draft, pending, queued } = state;
  if (state.status === "loading") return html`<p class="center muted" role="status">Loading…</p>`;
  if (!state.error && messages.length + pending.length + queued.length === 0) return welcome(chat);
  const id = (each: { id: string }) => each.id;
  return html`
    ${
      state.hasOlder
        ? html`<button
            class="older"
            aria-disabled=${state.loadingOlder}
            @click=${() => chat.act(store.loadOlder)}
          >
            Show earlier messages
          </button>`
        : nothing
    }
    <div class="messages" role="log" aria-label="Messages" aria-busy=${state.loadingOlder}>
      ${repeat(messages, id, (each) => guard([each, viewerId, runLink], () => message(each, viewerId, runLink)))}
    </div>
    ${draft?.text ? html`<div class="message">${markdown(draft.text)}</div>` : nothing}
    ${repeat(state.approvals, id, (each) => approvalCard(chat, each))}
    ${repeat(state.questions, id, (each) => questionsCard(chat, each))}
    ${repeat(state.setupRequests, id, (each) => setupCard(chat, each))} ${turnState(chat)}
    ${queued.map(
      ({ text }) =>
        html`<div class="message own">
          <p class="bubble">${text}</p>
          <span class="note">Queued</span>
        </div>`,
    )}
    ${pending.map((each) => unconfirmed(chat, unsent, each))}
  `;
}

function welcome({ agent, store }: Chat) {
  return html`
    <div class="center welcome">
      <h3>How can I help?</h3>
      ${agent?.description ? html`<p class="muted">${agent.description}</p>` : nothing}
      <div class="starters">
        ${agent?.starters.map((text) => html`<button @click=${() => store.send(text)}>${text}</button>`)}
      </div>
    </div>
  `;
}

function turnState(chat: Chat) {
  const { session, draft, notices, pending } = chat.state;
  if (session?.phase === "RUNNING") {
    const notice = notices.findLast((each) => !each.aboutMessageId);
    const words = draft?.reasoning ? "Thinking…" : (notice?.text ?? "Working…");
    return draft?.text ? nothing : html`<p class="note working" role="status">${words}</p>`;
  }
  const turn = pending.length ? null : session?.lastTurn;
  if (turn?.outcome === "CANCELLED") return html`<p class="note" role="status">Stopped</p>`;
  if (turn?.outcome !== "FAILED") return nothing;
  return html`
    <div class="banner danger" role="alert">
      <span>${turn.error?.message ?? "The answer failed."}</span>
      <button class="link" @click=${() => chat.act(chat.store.retry)}>Retry</button>
    </div>
  `;
}

function unconfirmed(
  { store }: Chat,
  unsent: Unsent,
  { clientMessageId, input, error }: PendingSend,
) {
  function edit() {
    takeBack(unsent, input);
    store.discard(clientMessageId);
  }
  return html`
    <div class="message own">
      <p class="bubble">${input.text || "Attached files"}</p>
      ${
        error
          ? html`<p class="note failed" role="alert">
              Not sent. ${describe(error)}
              <button class="link" @click=${() => store.resend(clientMessageId)}>Send again</button>
              <button class="link" @click=${edit}>Edit</button>
            </p>`
          : nothing
      }
    </div>
  `;
}
