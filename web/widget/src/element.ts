// <antiphon-chat>: its events, and the life of its conversation.

import { AntiphonError, createClient, type GetToken, type SessionOptions } from "@antiphon/client";
import { html, nothing, render } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { banner } from "./banner";
import { Chat } from "./chat";
import { composer, takeBack, type Unsent } from "./composer";
import { iconButton } from "./icons";
import { ScrollKeeper } from "./scroll";
import { contextPairs, Settings } from "./settings";
import content from "./styles/content.css?inline";
import frame from "./styles/frame.css?inline";
import { keepToken } from "./token";
import { transcript } from "./transcript";

// A host's content security policy may forbid <style>, but not an adopted sheet.
const styles = new CSSStyleSheet();
styles.replaceSync(frame + content);

export class AntiphonChat extends Settings {
  readonly #root = this.attachShadow({ mode: "open" });
  readonly #unsent: Unsent = { text: "", files: [] };
  readonly #scroll = new ScrollKeeper(this.#root);
  #chat: Chat | undefined;
  #unwatch: (() => void) | undefined;
  /** The attributes that `#chat` stands for. */
  #opened = "";
  #tokens: { source: GetToken; kept: GetToken } | undefined;
  #due = false;

  override connectedCallback() {
    super.connectedCallback();
    this.#root.adoptedStyleSheets = [styles];
    this.attributeChangedCallback();
  }

  disconnectedCallback() {
    this.attributeChangedCallback();
  }

  /** Settings that change together take effect together. */
  attributeChangedCallback() {
    if (this.#due) return;
    this.#due = true;
    queueMicrotask(() => {
      this.#due = false;
      this.#apply();
      this.#render();
    });
  }

  #identity() {
    return [this.apiUrl, this.agentId, this.sessionId, Boolean(this.getToken)].join();
  }

  #apply() {
    const source = this.getToken;
    const renewed = source !== this.#tokens?.source;
    if (renewed) this.#tokens = source && { source, kept: keepToken(source) };
    if (this.#opened !== this.#identity()) this.#open();
    const chat = this.#chat;
    chat?.configure(this.#options(chat));
    if (renewed && (chat?.problem ?? chat?.state.error)) chat?.recover();
    if (this.isConnected) this.#unwatch ??= chat?.watch();
    else this.#rest();
  }

  #rest() {
    this.#unwatch?.();
    this.#unwatch = undefined;
  }

  #open() {
    this.#rest();
    this.#chat?.client.dispose();
    this.#chat = undefined;
    this.#opened = this.#identity();
    this.#scroll.toEnd();
    if (!this.#tokens) return;
    const client = createClient({
      url: this.apiUrl || new URL(import.meta.url).origin + "/graphql",
      getToken: (options) => this.#tokens?.kept(options) ?? "",
    });
    this.#chat = new Chat(client, this.sessionId, () => this.#render());
  }

  #tell(name: string) {
    return (detail: object) => {
      this.dispatchEvent(
        new CustomEvent(`antiphon-${name}`, { detail, bubbles: true, composed: true }),
      );
    };
  }

  #context() {
    try {
      return contextPairs(this.getAttribute("context"));
    } catch (cause) {
      this.#tell("error")(
        new AntiphonError("CLIENT_ERROR", "context must be a JSON object.", { cause }),
      );
      return null;
    }
  }

  #options(chat: Chat): SessionOptions {
    const { agentId, purpose } = this;
    return {
      agentId: agentId || null,
      newSession: purpose ? { purpose } : undefined,
      context: this.#context(),
      onError: this.#tell("error"),
      onApproval: this.#tell("approval"),
      onSessionStart: (session) => {
        // It may have been left while its first message was on the way.
        if (chat !== this.#chat) return;
        this.sessionId = session.id;
        this.#opened = this.#identity();
        this.#tell("session-start")(session);
      },
      onSessionEnd: (id) => this.#tell("session-end")({ id }),
      onTurnStart: this.#tell("turn-start"),
      onTurnEnd: this.#tell("turn-end"),
      onRunStart: this.#tell("run-start"),
      onRunEnd: this.#tell("run-end"),
    };
  }

  #startAnew() {
    const id = this.sessionId;
    const failed = this.#chat?.state.pending.filter((each) => each.error) ?? [];
    for (const each of failed.reverse()) takeBack(this.#unsent, each.input);
    this.sessionId = null;
    if (this.#chat?.state.status !== "gone") this.#tell("session-end")({ id });
    this.#root.querySelector("textarea")?.focus();
  }

  #render() {
    const chat = this.#chat;
    const heading =
      this.heading || (chat?.state.session?.agent?.name ?? chat?.agent?.name ?? "Chat");
    const view = html`
      <section class="frame" aria-label=${heading}>
        <div class="header" part="header">
          <h2>${heading}</h2>
          ${this.sessionId ? iconButton("plus", "New chat", () => this.#startAnew()) : nothing}
        </div>
        ${chat && banner(chat)}
        <div class="scroller" role="group" aria-label="Conversation" tabindex="0">
          <div class="content">
            ${
              chat
                ? keyed(chat, transcript(chat, this.#unsent, this.runLinkTemplate))
                : html`<p class="center muted" role="status">Waiting for sign-in…</p>`
            }
          </div>
        </div>
        ${chat && composer(chat, this.#unsent, this.placeholder ?? "Write a message", () => this.#scroll.toEnd())}
      </section>
    `;
    this.#scroll.during(() => render(view, this.#root));
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "antiphon-chat": AntiphonChat;
  }
}

if (!customElements.get("antiphon-chat")) customElements.define("antiphon-chat", AntiphonChat);
