// The element's attributes, each of which is also a property.

import type { GetToken } from "@antiphon/client";

const PROPERTIES = {
  "api-url": "apiUrl",
  "agent-id": "agentId",
  "session-id": "sessionId",
  "run-link-template": "runLinkTemplate",
  purpose: "purpose",
  context: "context",
  heading: "heading",
  placeholder: "placeholder",
};

export abstract class Settings extends HTMLElement {
  static observedAttributes = Object.keys(PROPERTIES);

  declare apiUrl: string | null;
  declare agentId: string | null;
  /** The element sets it too, when sending starts a session. */
  declare sessionId: string | null;
  declare runLinkTemplate: string | null;
  declare purpose: string | null;
  /** A JSON object. It can be set to the object itself. */
  declare context: string | Record<string, unknown> | null;
  declare heading: string | null;
  declare placeholder: string | null;
  #getToken: GetToken | undefined;

  static {
    for (const [attribute, property] of Object.entries(PROPERTIES)) {
      Object.defineProperty(this.prototype, property, {
        get(this: Element) {
          return this.getAttribute(attribute);
        },
        set(this: Element, value: unknown) {
          if (value == null) this.removeAttribute(attribute);
          else
            this.setAttribute(attribute, typeof value === "string" ? value : JSON.stringify(value));
        },
      });
    }
  }

  get getToken() {
    return this.#getToken;
  }

  set getToken(getToken) {
    this.#getToken = getToken;
    this.attributeChangedCallback();
  }

  connectedCallback() {
    // What a page set before this module loaded hides the setters.
    for (const [name, value] of Object.entries(this)) {
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
  }

  abstract attributeChangedCallback(): void;
}

export function contextPairs(json: string | null) {
  const context: unknown = JSON.parse(json || "{}");
  if (typeof context !== "object" || !context) throw new TypeError("It is not an object.");
  return Object.entries(context).map(([key, value]) => ({ key, value: String(value) }));
}
