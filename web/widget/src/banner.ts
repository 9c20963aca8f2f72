// Says what is wrong with the connection, the sign-in or the last action.

import type { AntiphonError } from "@antiphon/client";
import { html, nothing } from "lit-html";
import type { Chat } from "./chat";

const SIGN_IN_CODES = ["UNAUTHENTICATED", "TOKEN_EXPIRED", "TOKEN_UNAVAILABLE"];

export function describe({ code, message }: AntiphonError): string {
  return SIGN_IN_CODES.includes(code) ? "Your sign-in has expired or was refused." : message;
}

export function banner(chat: Chat) {
  const { status, error } = chat.state;
  const show = (tone: string, text: string, action?: string) => html`
    <div class="banner ${tone}" role="alert">
      <span>${text}</span>
      ${action ? html`<button class="link" @click=${() => chat.recover()}>${action}</button>` : nothing}
    </div>
  `;
  if (status === "gone") return show("danger", "This conversation is no longer available.");
  if (error) return show("danger", describe(error), "Try again");
  if (chat.client.connection.getSnapshot() === "reconnecting")
    return show("warning", "Connection lost. Reconnecting…", "Try now");
  // With no viewer, it is the first request that failed, and that has no button of its own.
  if (chat.problem)
    return show("danger", describe(chat.problem), chat.viewerId ? "Dismiss" : "Try again");
  return nothing;
}
