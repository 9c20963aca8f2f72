// What a conversation reads besides its session store.

import type { SessionSnapshot } from "@antiphon/client";
import { useEffect, useRef } from "react";
import { usePagedQuery, useQuery, useRefresh } from "../../data";
import {
  ConversationAgentsDocument,
  ConversationDefaultsDocument,
  ConversationDetailsDocument,
} from "./conversation.generated";

export const useDefaults = () => useQuery(ConversationDefaultsDocument, {});

/** Reads a paged query to its end, for a list that is searched in the browser. */
export function useAllPages(query: {
  hasNextPage: boolean;
  isFetching: boolean;
  isError: boolean;
  fetchNextPage: () => Promise<unknown>;
}) {
  const { fetchNextPage } = query;
  const due = query.hasNextPage && !query.isFetching && !query.isError;
  useEffect(() => {
    if (due) void fetchNextPage();
  }, [due, fetchNextPage]);
}

/** The agents that would answer the viewer. */
export function useUsableAgents(enabled: boolean) {
  const query = usePagedQuery(ConversationAgentsDocument, {}, (data) => data.agents, { enabled });
  useAllPages(query);
  return {
    query,
    agents: query.data?.filter((agent) => agent.canUse && agent.status === "ACTIVE") ?? [],
    loading: query.isLoading || (query.hasNextPage && !query.isError),
  };
}

/** The session's agent and commands, read again whenever the commands may have changed. */
export function useDetails({ sessionId, session, messages, approvals }: SessionSnapshot) {
  const id = sessionId ?? "";
  const { data } = useQuery(ConversationDetailsDocument, { id }, { enabled: Boolean(id) });
  const state =
    session &&
    JSON.stringify([
      [session.phase, session.mode, session.archived, session.myRole, session.participantCount],
      [
        session.workMode,
        session.agent,
        session.lastTurn,
        messages.length > 0,
        approvals.length > 0,
      ],
    ]);
  const refresh = useRefresh();
  const before = useRef(state);
  useEffect(() => {
    if (before.current && before.current !== state) void refresh([ConversationDetailsDocument]);
    before.current = state;
  }, [state, refresh]);
  return data?.session;
}
