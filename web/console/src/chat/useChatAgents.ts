import { usePagedQuery } from "../data";
import { ConversationAgentsDocument } from "./conversation/conversation.generated";

/** The agents that the viewer can chat with now. */
export function useChatAgents() {
  return usePagedQuery(ConversationAgentsDocument, {}, ({ agents }) => ({
    ...agents,
    nodes: agents.nodes.filter(({ canUse, status }) => canUse && status === "ACTIVE"),
  }));
}
