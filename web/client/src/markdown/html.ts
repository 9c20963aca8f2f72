// Markdown to HTML, one string for each top-level block. The result has yet to be sanitised.
import { Marked } from "marked";

/** Parsing takes more than linear time, so anything longer is shown as it was written. */
const MAX_CHARACTERS = 200_000;

const marked = new Marked({
  gfm: true,
  breaks: true,
  // With no rule for raw HTML, it is read as text.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image: ({ href, text }) => `<span data-image="${escape(href)}">${escape(text)}</span>`,
  },
});

export function htmlBlocks(text: string): string[] {
  try {
    if (text.length <= MAX_CHARACTERS) {
      return marked
        .lexer(text)
        .map((token) => marked.parser([token]).trim())
        .filter(Boolean);
    }
  } catch {
    // Nesting that is too deep for the parser's stack.
  }
  return [`<pre>${escape(text)}</pre>`];
}

function escape(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
