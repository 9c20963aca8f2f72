// A model's Markdown. The console's policy loads no remote image, so each is a link.

import { Markdown } from "@antiphon/client/react";
import { useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { CopyButton } from "../../ui";
import styles from "./Prose.module.css";

/** Where each code block's button goes. React does not own the blocks, so it gets a node in each. */
const slots = new WeakMap<Element, HTMLElement>();

function slotIn(block: Element): HTMLElement {
  const slot = slots.get(block) ?? document.createElement("span");
  slots.set(block, slot);
  // A block that has grown has lost it.
  if (slot.parentNode !== block) block.append(slot);
  return slot;
}

export function Prose({ text }: { text: string }) {
  const root = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState<HTMLElement[]>([]);
  useLayoutEffect(() => {
    const now = [...(root.current?.querySelectorAll("pre") ?? [])].map(slotIn);
    setShown((before) =>
      before.length === now.length && before.every((slot, index) => slot === now[index])
        ? before
        : now,
    );
  }, [text]);
  return (
    <div ref={root} className={styles.root}>
      <Markdown className={styles.prose} text={text} images="link" />
      {shown.map((slot, index) =>
        createPortal(
          <CopyButton label="Copy code" text={() => codeBeside(slot)} />,
          slot,
          String(index),
        ),
      )}
    </div>
  );
}

/** Without its last line break, on which a terminal would run it. */
const codeBeside = (slot: Element) => slot.previousSibling?.textContent?.replace(/\n$/, "") ?? "";
