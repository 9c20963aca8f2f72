// The chat in the side panel.

import type { ReactNode } from "react";
import { useChatPlace, type ChatTarget } from "../shell/chatPlace";
import { ChatView } from "./ChatView";
import { RailDrawer } from "./rail/RailDrawer";

interface Props {
  target: ChatTarget;
  /** The panel's own buttons, for the end of the header. */
  controls: ReactNode;
}

export default function ChatPanel({ target, controls }: Props) {
  const { openChat } = useChatPlace();
  return (
    <ChatView
      target={target}
      onStarted={(sessionId) => openChat({ sessionId })}
      leading={<RailDrawer side="right" />}
      controls={controls}
    />
  );
}
