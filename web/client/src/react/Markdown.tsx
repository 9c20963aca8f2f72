// Sanitised Markdown as a component.
import { useLayoutEffect, useRef } from "react";
import { createMarkdownView, type MarkdownView } from "../markdown/index.js";

/** `text` may grow, as a draft's does. */
export function Markdown({ text, className }: { text: string; className?: string }) {
  const container = useRef<HTMLDivElement>(null);
  const view = useRef<MarkdownView>(null);
  useLayoutEffect(() => {
    if (container.current) (view.current ??= createMarkdownView(container.current)).update(text);
  }, [text]);
  return <div ref={container} className={className} />;
}
