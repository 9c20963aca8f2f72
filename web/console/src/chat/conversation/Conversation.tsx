// One conversation, filling its parent.

import { Markdown, useSession } from "@antiphon/client/react";

export interface ConversationProps {
  /** Null for a new chat. */
  sessionId: string | null;
  agentId?: string | null | undefined;
  onStarted?: (sessionId: string) => void;
}

export function Conversation({ sessionId, agentId, onStarted }: ConversationProps) {
  const chat = useSession({ sessionId, agentId, onSessionStart: ({ id }) => onStarted?.(id) });
  return chat.messages.map(({ id, text }) => <Markdown key={id} text={text} />);
}
