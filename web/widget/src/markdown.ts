// The client's sanitised Markdown, as a template directive.

import { createMarkdownView } from "@antiphon/client/markdown";
import { directive, Directive } from "lit-html/directive.js";

class Markdown extends Directive {
  private readonly container = Object.assign(document.createElement("div"), {
    className: "markdown",
  });
  private readonly view = createMarkdownView(this.container);
  private shown = "";

  render(text: string) {
    if (text !== this.shown) this.view.update((this.shown = text));
    return this.container;
  }
}

export const markdown = directive(Markdown);
