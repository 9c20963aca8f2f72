// What the header, the sharing dialog and the inspector know of a session.

import { useEffect } from "react";
import { useMutation, useQuery, useRefresh, useViewer } from "../data";
import { useInboxChanges } from "../inbox/live";
import {
  ConversationUpdateDocument,
  type UpdateSessionInput,
} from "./conversation/conversation.generated";
import { ChatDetailsDocument, type ChatDetailsFragment } from "./details.generated";

export type Details = ChatDetailsFragment;

const POLL_MS = 3000;

/** The conversation has the one event stream, so this follows the inbox's pushes instead. */
export function useSessionDetails(id: string | undefined) {
  const query = useQuery(ChatDetailsDocument, { id: id ?? "" }, { enabled: Boolean(id) });
  const session = query.data?.session;
  const refresh = useRefresh();
  useInboxChanges(({ session: row, removedSessionId }) => {
    if (removedSessionId === id || (row && row.id === id && row.seq !== session?.seq))
      void refresh([ChatDetailsDocument]);
  });

  // Nothing is pushed about runs, sub-agents or a compaction.
  const unheard =
    session && (session.kind === "CHAT" ? session.compacting : session.phase !== "IDLE");
  useEffect(() => {
    if (!unheard) return;
    const timer = setInterval(() => void refresh([ChatDetailsDocument]), POLL_MS);
    return () => clearInterval(timer);
  }, [unheard, refresh]);
  return query;
}

/** Only a chat's owner changes it. The sessions of runs and sub-agents are a record. */
export function useRights(session: Details) {
  const { member, can } = useViewer();
  const owns = member !== null && session.owner?.id === member.id;
  const manages = owns && can("chat") && session.kind === "CHAT";
  return { owns, manages, edits: manages && !session.archived };
}

export function useUpdate(sessionId: string) {
  const update = useMutation(ConversationUpdateDocument, { refresh: [ChatDetailsDocument] });
  return (changes: Omit<UpdateSessionInput, "sessionId">) =>
    update.mutate({ input: { sessionId, ...changes } });
}
