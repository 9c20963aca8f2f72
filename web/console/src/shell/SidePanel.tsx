import { Maximize2, SquarePen, X } from "lucide-react";
import { lazy, useEffect, useState } from "react";
import { IconButton, shortcutLabel } from "../ui";
import { Boundary } from "./Boundary";
import { useChatPlace } from "./chatPlace";
import styles from "./Layout.module.css";

const ChatPanel = lazy(() => import("../chat/ChatPanel"));

/** The frame of the chat beside a page. Closing it hands the focus back to where it was. */
export function SidePanel() {
  const place = useChatPlace();
  const [opener] = useState(document.activeElement);
  useEffect(
    () => () => {
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    },
    [opener],
  );
  const controls = (
    <>
      <IconButton
        size="sm"
        label="New chat"
        shortcut={shortcutLabel("o")}
        icon={<SquarePen />}
        onClick={() => place.openChat()}
      />
      <IconButton
        size="sm"
        label="Open full screen"
        icon={<Maximize2 />}
        onClick={() => place.expand()}
      />
      <IconButton
        size="sm"
        label="Close the panel"
        shortcut={shortcutLabel("j")}
        icon={<X />}
        onClick={place.close}
      />
    </>
  );
  return (
    <aside aria-label="Chat panel" className={styles.panel}>
      <Boundary>
        <ChatPanel target={place.target} controls={controls} />
      </Boundary>
    </aside>
  );
}
