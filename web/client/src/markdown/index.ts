// Sanitised Markdown, as DOM nodes.
import { htmlBlocks } from "./html.js";
import { sanitise, type MarkdownOptions } from "./sanitise.js";

export type { MarkdownOptions };

export function renderMarkdown(text: string, options?: MarkdownOptions): DocumentFragment {
  return sanitise(htmlBlocks(text).join(""), options);
}

export interface MarkdownView {
  update: (text: string) => void;
}

/** Takes over `container`'s children. As the text grows, only what has changed is touched. */
export function createMarkdownView(container: Element, options?: MarkdownOptions): MarkdownView {
  let shown: string[] = [];
  container.replaceChildren();
  return {
    update(text) {
      const blocks = htmlBlocks(text);
      let kept = 0;
      while (kept < blocks.length && blocks[kept] === shown[kept]) kept += 1;
      // Each block is one element.
      patch(container, sanitise(blocks.slice(kept).join(""), options), kept);
      shown = blocks;
    },
  };
}

/** Changes nodes in place, so that a long list is not laid out anew and a selection survives. */
function patch(parent: Node, wanted: Node, from = 0): void {
  const held = [...parent.childNodes].slice(from);
  const fresh = [...wanted.childNodes];
  fresh.forEach((node, index) => {
    const old = held[index];
    if (!old) parent.appendChild(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof Text && node.nodeValue?.startsWith(old.data)) {
      old.appendData(node.nodeValue.slice(old.length));
    } else if (!old.cloneNode().isEqualNode(node.cloneNode())) old.replaceWith(node);
    // An image that has been asked for stays.
    else if (!(old instanceof HTMLElement && old.dataset.image)) patch(old, node);
  });
  for (const old of held.slice(fresh.length)) old.remove();
}
