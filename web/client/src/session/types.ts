// What the session store takes and gives.
import type { AntiphonError } from "../errors.js";
import type { Observable } from "../observable.js";
import type * as Fragments from "./fragments.generated.js";
import type * as Operations from "./operations.generated.js";

export type Session = Fragments.ChatSessionFragment;
export type Message = Fragments.ChatMessageFragment;
export type MessagePart = Message["parts"][number];
/** Its `url` lasts 10 to 15 minutes. `node(id)` gives a new one. */
export type Attachment = Fragments.ChatFileFragment;
export type ToolCall = Fragments.ChatToolCallFragment;
export type Turn = Fragments.ChatTurnFragment;
export type Approval = Fragments.ChatApprovalFragment;
export type QuestionSet = Fragments.ChatQuestionSetFragment;
export type SetupRequest = Fragments.ChatSetupRequestFragment;
export type BrowserCall = Fragments.ChatBrowserCallFragment;
export type PlanItem = Fragments.ChatPlanItemFragment;
export type Run = Fragments.ChatRunFragment;
export type SessionEvent = Operations.StoreEventsSubscription["sessionEvents"];
export type Notice = Extract<SessionEvent, { __typename: "Notice" }>;
export type Compaction = Extract<SessionEvent, { __typename: "CompactionFinished" }>;

/** The answer being written. It becomes the message with this id. */
export interface Draft {
  messageId: string;
  text: string;
  reasoning: string;
}

/** Every field of `SendMessageInput` that the store does not fill in itself. */
export type SendInput = Omit<
  Operations.SendMessageInput,
  "sessionId" | "agentId" | "clientMessageId" | "clientId" | "browserTools"
>;

/** A message that the server has not confirmed. It stays until it is, or is discarded. */
export interface PendingSend {
  clientMessageId: string;
  input: SendInput;
  /** Null while it is being sent. */
  error: AntiphonError | null;
}

export interface BrowserTool extends Operations.BrowserToolInput {
  /** Its JSON result, or the message of what it throws, goes to the model. */
  run(input: unknown): unknown;
}

/** What the server says of a session. Each value keeps its identity until it changes. */
export interface SessionContent {
  session: Session | null;
  /** The loaded part of the transcript, oldest first. */
  messages: readonly Message[];
  hasOlder: boolean;
  draft: Draft | null;
  queued: readonly Message[];
  /** These four hold only what is open. */
  approvals: readonly Approval[];
  questions: readonly QuestionSet[];
  setupRequests: readonly SetupRequest[];
  browserCalls: readonly BrowserCall[];
  plan: readonly PlanItem[];
  /** Those of the latest turn, and those about a message. */
  notices: readonly Notice[];
  /** How a compaction ended, if one has since the latest turn started. */
  compaction: Compaction | null;
}

export interface SessionSnapshot extends SessionContent {
  /** `new` has no session until the first send. `gone` is deleted, or not the caller's to see. */
  status: "new" | "loading" | "ready" | "error" | "gone";
  /** Why the status is `error` or `gone`. */
  error: AntiphonError | null;
  sessionId: string | null;
  /** Whether events are arriving, with the replay done. */
  live: boolean;
  loadingOlder: boolean;
  pending: readonly PendingSend[];
}

export interface SessionCallbacks {
  /** Any failure: of loading, following, a send or an action. A failed turn is `onTurnEnd`'s. */
  onError?: (error: AntiphonError) => void;
  /** Sending has started a session. */
  onSessionStart?: (session: Session) => void;
  /** The session has been deleted, or is no longer the caller's to see. */
  onSessionEnd?: (sessionId: string) => void;
  onTurnStart?: (turn: Turn) => void;
  onTurnEnd?: (turn: Turn) => void;
  /** An approval waits, whether it was found on loading or has just been opened. */
  onApproval?: (approval: Approval) => void;
  /** The agent has started a routine's run with one of its tools. */
  onRunStart?: (run: { id: string }) => void;
  /** Such a run has ended, while the store was still following the session. */
  onRunEnd?: (run: Run) => void;
  /** Each event, once, after the store has applied it. */
  onEvent?: (event: SessionEvent) => void;
}

export interface SessionOptions extends SessionCallbacks {
  /** Without one, the first send starts a session. */
  sessionId?: string | null;
  /** The agent of a session that is started by sending. */
  agentId?: string | null;
  /** Its other settings, such as `purpose`. */
  newSession?: Omit<Operations.CreateSessionInput, "agentId">;
  /** Sent with each message that has none of its own. */
  context?: SendInput["context"];
  browserTools?: readonly BrowserTool[];
  /** What `pending` held before the page was reloaded. Those that never arrived show as failed. */
  unsent?: readonly Omit<PendingSend, "error">[];
  /** Messages a page, 50 by default. */
  pageSize?: number;
}

/** It loads and follows the session while it has a subscriber. Actions reject with `AntiphonError`. */
export interface SessionStore extends Observable<SessionSnapshot> {
  /** Never rejects: after a failure it gives null, and the message stays in `pending`. */
  send: (input: string | SendInput) => Promise<Message | null>;
  /** Sends a failed message again. The server stores it once, however often it arrives. */
  resend: (clientMessageId: string) => Promise<Message | null>;
  /** Forgets a failed message. */
  discard: (clientMessageId: string) => void;
  /** Replaces a message and all that follows it, and starts a turn. Events bring the change. */
  edit: (messageId: string, text: string) => Promise<void>;
  /** Rewrites a message in place, and runs nothing. */
  amend: (messageId: string, text: string) => Promise<void>;
  loadOlder: () => Promise<void>;
  /** Reads the session afresh, as after the status `error`. */
  reload: () => void;
  /** Stops the latest turn. */
  stop: () => Promise<void>;
  /** Takes back a queued message, or stops the turn that has read it meanwhile. */
  withdraw: (clientMessageId: string) => Promise<void>;
  /** Retries the latest turn, which has failed. */
  retry: () => Promise<void>;
  decide: (
    approvalId: string,
    decision: Omit<Operations.DecideApprovalInput, "approvalId">,
  ) => Promise<void>;
  answer: (questionSetId: string, answers: unknown) => Promise<void>;
  /** Stores the keys given, and skips the rest. The store keeps no value. */
  answerSetup: (setupRequestId: string, values?: Operations.SetupValueInput[]) => Promise<void>;
  /** Moves the read mark to the last message held. Repeats cost nothing. */
  markRead: () => Promise<void>;
  /** Replaces the options. The session stays the same. */
  setOptions: (options: Omit<SessionOptions, "sessionId">) => void;
}
