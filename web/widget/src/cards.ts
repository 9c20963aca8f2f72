// What waits for a person. Fields keep what was entered until the server has taken it.

import type { Approval, QuestionSet, SetupRequest } from "@antiphon/client";
import { html, nothing } from "lit-html";
import type { Chat } from "./chat";
import { json, toolName } from "./message";

type Question = QuestionSet["questions"][number];

/** Only its decider can answer a card. */
function waitingFor({ viewerId }: Chat, { decider }: Approval | QuestionSet | SetupRequest) {
  if (!decider || !viewerId || decider.id === viewerId) return null;
  return html`<p class="note" role="status">Waiting for ${decider.name} to answer.</p>`;
}

function once(chat: Chat, action: () => Promise<void>) {
  if (!chat.acting) void chat.act(action);
}

export function approvalCard(chat: Chat, approval: Approval) {
  const decide = (approve: boolean) => () =>
    once(chat, () => chat.store.decide(approval.id, { approve }));
  return (
    waitingFor(chat, approval) ??
    html`
      <div class="card" role="group" aria-label="Approval">
        <p role="status">Allow <strong>${toolName(approval.toolCall.name)}</strong>?</p>
        ${json("Arguments", approval.arguments)}
        <div class="actions">
          <button aria-disabled=${chat.acting} @click=${decide(false)}>Reject</button>
          <button class="primary" aria-disabled=${chat.acting} @click=${decide(true)}>
            Approve
          </button>
        </div>
      </div>
    `
  );
}

/** A secret is never typed here, where the scripts of the page could read it. */
export function setupCard(chat: Chat, request: SetupRequest) {
  const skip = () => once(chat, () => chat.store.answerSetup(request.id));
  return (
    waitingFor(chat, request) ??
    html`
      <div class="card" role="group" aria-label="Access request">
        <p role="status">
          The agent needs ${request.items.map(({ name }) => name).join(", ")}, which cannot be set
          up here.
        </p>
        <div class="actions">
          <button aria-disabled=${chat.acting} @click=${skip}>Skip</button>
        </div>
      </div>
    `
  );
}

export function questionsCard(chat: Chat, set: QuestionSet) {
  const answer = (answers: object) => once(chat, () => chat.store.answer(set.id, answers));
  function submit(event: SubmitEvent) {
    event.preventDefault();
    if (event.target instanceof HTMLFormElement)
      answer(readAnswers(set.questions, new FormData(event.target)));
  }
  return (
    waitingFor(chat, set) ??
    html`
      <form class="card" aria-label="Questions" @submit=${submit}>
        ${set.questions.map(question)}
        <div class="actions">
          <button type="button" aria-disabled=${chat.acting} @click=${() => answer({})}>
            Skip
          </button>
          <button class="primary" aria-disabled=${chat.acting}>Answer</button>
        </div>
      </form>
    `
  );
}

function question({ text, options, multiSelect, allowFreeText }: Question, index: number) {
  const name = `question-${index}`;
  /** With one answer allowed, typing drops the chosen option, and an option chosen later wins. */
  function keepOnly({ target }: Event) {
    if (multiSelect || !(target instanceof HTMLInputElement)) return;
    for (const other of target.closest("fieldset")?.querySelectorAll("input") ?? []) {
      if (other !== target) other.checked = false;
    }
  }
  return html`
    <fieldset @input=${keepOnly}>
      <legend>${text}</legend>
      ${options.map(({ id, label }) => html`<label><input type=${multiSelect ? "checkbox" : "radio"} name=${name} value=${id} />${label}</label>`)}
      ${
        allowFreeText || !options.length
          ? html`<input
              type="text"
              name=${name}
              autocomplete="off"
              aria-label="Your own answer"
              placeholder="Your own answer"
            />`
          : nothing
      }
    </fieldset>
  `;
}

function readAnswers(questions: readonly Question[], form: FormData) {
  return Object.fromEntries(
    questions.flatMap(({ id, multiSelect }, index) => {
      const values = form
        .getAll(`question-${index}`)
        .filter((value) => typeof value === "string" && value.trim());
      return values.length ? [[id, multiSelect ? values : values[0]] as const] : [];
    }),
  );
}
