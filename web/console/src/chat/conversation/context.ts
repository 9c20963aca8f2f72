// What every part of a conversation may need. It does not change while an answer streams.

import type { Message, Session, SessionStore } from "@antiphon/client";
import { createContext } from "react";
import { useProvided } from "../../ui";
import type {
  ConversationAgentFragment,
  ConversationDetailsQuery,
  RecapScope,
} from "./conversation.generated";

export type Agent = ConversationAgentFragment;
export type Command = NonNullable<ConversationDetailsQuery["session"]>["commands"][number];

export type OpenDialog =
  | { kind: "edit" | "amend"; message: Message }
  | { kind: "aside"; question: string }
  | { kind: "recap"; scope: RecapScope };

export interface Conversing {
  store: SessionStore;
  session: Session | null;
  /** Null is the general assistant. */
  agent: Agent | null;
  myId: string | undefined;
  owns: boolean;
  /** Whether the viewer may ask the agent here. */
  asks: boolean;
  shared: boolean;
  commands: readonly Command[];
  /** Whether the server offers the command of this name now. */
  can: (command: string) => boolean;
  show: (dialog: OpenDialog) => void;
}

export const ConversingContext = createContext<Conversing | null>(null);
export const useConversing = () => useProvided(ConversingContext);

export const agentName = (agent: Agent | null) => agent?.name ?? "Assistant";

export const mayAsk = ({ kind, archived, myRole }: Pick<Session, "kind" | "archived" | "myRole">) =>
  kind === "CHAT" && !archived && myRole === "ASK";
