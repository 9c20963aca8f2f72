// Sanitised Markdown as a component.
import { useLayoutEffect, useRef } from "react";
import { createMarkdownView, type MarkdownOptions, type MarkdownView } from "../markdown/index.js";

interface Props extends MarkdownOptions {
  text: string;
  className?: string;
}

/** `text` may grow, as a draft's does. `images` is read once. */
export function Markdown({ text, className, images }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const view = useRef<MarkdownView>(null);
  useLayoutEffect(() => {
    if (container.current)
      (view.current ??= createMarkdownView(container.current, { images })).update(text);
  }, [text, images]);
  return <div ref={container} className={className} />;
}
