// One conversation, filling its parent.

import { useState } from "react";
import { Chat } from "./Chat";

export interface ConversationProps {
  /** Null for a new chat. */
  sessionId: string | null;
  /** The agent that a new chat opens on. */
  agentId?: string | null | undefined;
  /** The record that a new chat is about. */
  subjectId?: string | undefined;
  /** Pass the id back as `sessionId`. */
  onStarted?: (sessionId: string) => void;
}

/** Another session starts afresh, but a new chat stays mounted when it gets its id. */
export function Conversation({ sessionId, agentId, subjectId, onStarted }: ConversationProps) {
  const target = sessionId ?? `new:${agentId ?? ""}:${subjectId ?? ""}`;
  const [view, setView] = useState({ target, key: 0, started: "" });
  if (view.target !== target) {
    setView({ target, key: view.key + (target === view.started ? 0 : 1), started: "" });
  }
  return (
    <Chat
      key={view.key}
      sessionId={sessionId}
      agentId={agentId}
      subjectId={subjectId}
      onStarted={(started) => {
        setView({ ...view, started });
        onStarted?.(started);
      }}
    />
  );
}
