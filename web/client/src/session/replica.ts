// A copy of one session, kept up to date by its events. It does no input or output.
import { keepNewest, Messages, sameItems } from "./messages.js";
import type { StoreLoadQuery } from "./operations.generated.js";
import type {
  Approval,
  BrowserCall,
  Compaction,
  Draft,
  Notice,
  PlanItem,
  QuestionSet,
  Session,
  SessionContent,
  SessionEvent,
  SetupRequest,
} from "./types.js";

type Delta = Extract<SessionEvent, { __typename: "TextDelta" | "ReasoningDelta" }>;

export const NO_CONTENT: SessionContent = {
  session: null,
  messages: [],
  hasOlder: false,
  draft: null,
  queued: [],
  approvals: [],
  questions: [],
  setupRequests: [],
  browserCalls: [],
  plan: [],
  notices: [],
  compaction: null,
};

export class Replica {
  readonly messages = new Messages();
  readonly approvals = new Map<string, Approval>();
  readonly questions = new Map<string, QuestionSet>();
  readonly setupRequests = new Map<string, SetupRequest>();
  private readonly browserCalls = new Map<string, BrowserCall>();
  private readonly notices: Notice[] = [];
  private plan: { seq: number; items: PlanItem[] } = { seq: 0, items: [] };
  private compaction: Compaction | null = null;
  private draft: Draft | null = null;
  private draftSeq = 0;
  private turnStartSeq = 0;
  private turnEdgeSeq = 0;
  /** Events that were applied ahead of `seq`. */
  private readonly early = new Set<number>();

  /** `seq` is where to resume: every stored event up to it has been applied. */
  constructor(
    public session: Session,
    public seq: number,
  ) {}

  static of(loaded: NonNullable<StoreLoadQuery["session"]>): Replica {
    const {
      messages,
      queuedMessages,
      openApprovals,
      openQuestions,
      openSetupRequests,
      openBrowserCalls,
      plan,
      ...session
    } = loaded;
    const replica = new Replica(session, messages.afterSeq);
    replica.messages.addPage(messages);
    for (const each of queuedMessages) replica.messages.put(each);
    for (const each of openApprovals) keepNewest(replica.approvals, each);
    for (const each of openQuestions) keepNewest(replica.questions, each);
    for (const each of openSetupRequests) keepNewest(replica.setupRequests, each);
    for (const each of openBrowserCalls) keepNewest(replica.browserCalls, each);
    replica.plan.items = plan;
    return replica;
  }

  /** Gives false for a repeat. An event of an unknown kind only moves `seq`. */
  apply(event: SessionEvent): boolean {
    if ("storedAt" in event) {
      if (event.seq <= this.seq || this.early.has(event.seq)) return false;
      this.early.add(event.seq);
      while (this.early.delete(this.seq + 1)) this.seq += 1;
    }
    switch (event.__typename) {
      case "TextDelta":
      case "ReasoningDelta":
        this.write(event);
        break;
      case "MessageStored":
        this.messages.put(event.message);
        break;
      case "MessagesRemoved":
        for (const id of event.messageIds) this.messages.remove(id);
        break;
      case "ToolCallChanged":
        this.messages.putCall(event.toolCall);
        break;
      case "TurnStarted":
        this.turnStartSeq = Math.max(this.turnStartSeq, event.seq);
        this.turnEdgeSeq = Math.max(this.turnEdgeSeq, event.seq);
        break;
      case "TurnEnded":
        this.turnEdgeSeq = Math.max(this.turnEdgeSeq, event.seq);
        this.putSession(event.session);
        break;
      case "SessionChanged":
      case "UpToDate":
        this.putSession(event.session);
        break;
      case "ApprovalChanged":
        keepNewest(this.approvals, event.approval);
        break;
      case "QuestionSetChanged":
        keepNewest(this.questions, event.questionSet);
        break;
      case "SetupRequestChanged":
        keepNewest(this.setupRequests, event.setupRequest);
        break;
      case "BrowserCallChanged":
        keepNewest(this.browserCalls, event.browserCall);
        break;
      case "PlanChanged":
        if (event.seq > this.plan.seq) this.plan = { seq: event.seq, items: event.plan };
        break;
      case "CompactionFinished":
        if (event.seq > (this.compaction?.seq ?? -1)) this.compaction = event;
        this.putSession(event.session);
        break;
      case "Notice":
        this.notices.push(event);
        break;
    }
    return true;
  }

  /** An equal `seq` counts as newer, because `unread` changes without an event. */
  putSession(session: Session): void {
    if (session.seq >= this.session.seq) this.session = session;
  }

  /** Lists that are as they were in `before` are taken from it. */
  content(before: SessionContent): SessionContent {
    const { transcript, queued } = this.messages.lists();
    const compactedSeq = this.compaction?.seq ?? -1;
    const notices = this.notices.filter(
      ({ aboutMessageId, code, seq }) =>
        aboutMessageId ??
        (seq > this.turnStartSeq && (code !== "COMPACTING" || seq > compactedSeq)),
    );
    const over =
      this.draftSeq < this.turnEdgeSeq || this.messages.knows(this.draft?.messageId ?? "");
    return {
      session: this.session,
      messages: reuse(before.messages, transcript),
      hasOlder: this.messages.olderCursor !== null,
      draft: over ? null : this.draft,
      queued: reuse(before.queued, queued),
      approvals: reuse(before.approvals, open(this.approvals)),
      questions: reuse(before.questions, open(this.questions)),
      setupRequests: reuse(before.setupRequests, open(this.setupRequests)),
      browserCalls: reuse(before.browserCalls, open(this.browserCalls)),
      plan: reuse(before.plan, this.plan.items),
      notices: reuse(before.notices, notices),
      compaction: compactedSeq > this.turnStartSeq ? this.compaction : null,
    };
  }

  private write({ __typename, seq, messageId, text, reset }: Delta): void {
    const goesOn = !reset && this.draft?.messageId === messageId;
    const draft = (goesOn && this.draft) || { messageId, text: "", reasoning: "" };
    const channel = __typename === "TextDelta" ? "text" : "reasoning";
    this.draft = { ...draft, [channel]: draft[channel] + text };
    this.draftSeq = seq;
  }
}

function open<Item extends { seq: number; state: string }>(items: Map<string, Item>): Item[] {
  return [...items.values()].filter(({ state }) => state === "OPEN").sort((a, b) => a.seq - b.seq);
}

function reuse<Item>(before: readonly Item[], now: readonly Item[]): readonly Item[] {
  return sameItems(before, now) ? before : now;
}
