import { html } from "lit-html";

const PATHS = {
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8zM10 10h4v4h-4zM12 12h0",
  chevron: "m9 6 6 6-6 6",
  close: "M7 7l10 10M17 7 7 17",
  clip: "M16 7v9a4.5 4.5 0 0 1-9 0V6a3 3 0 0 1 6 0v9.5a1.5 1.5 0 0 1-3 0V8",
};

export function icon(name: keyof typeof PATHS) {
  return html`<svg aria-hidden="true" viewBox="0 0 24 24"><path d=${PATHS[name]} /></svg>`;
}

export function iconButton(
  name: keyof typeof PATHS,
  label: string,
  press: () => unknown,
  disabled = false,
) {
  return html`<button
    class="round ${name}"
    aria-label=${label}
    title=${label}
    aria-disabled=${disabled}
    @click=${press}
  >
    ${icon(name)}
  </button>`;
}
