// A stand-in for the server's side of one session: its state, and its log of events.

interface Call {
  id: string;
  seq: number;
  messageId: string;
  name: string;
  result: number;
}
interface Row {
  id: string;
  seq: number;
  position: number | null;
  text: string;
  clientMessageId: string | null;
  removed: boolean;
  call?: Call;
}

interface Wait {
  id: string;
  seq: number;
  state: string;
}

const WAITS = {
  approval: { event: "ApprovalChanged", settled: "APPROVED" },
  setupRequest: { event: "SetupRequestChanged", settled: "ANSWERED" },
};
type WaitKind = keyof typeof WAITS;

export class World {
  title = "";
  plan: { text: string }[] = [];
  rows: Row[] = [];
  waits: Record<WaitKind, Wait[]> = { approval: [], setupRequest: [] };
  draft: { messageId: string; text: string; reasoning: string } | null = null;
  /** Events up to this one are no longer kept. */
  expired = 0;
  onEvent: (event: object) => void = () => {};
  /** Functions, because a replayed event carries its subject as it is now. */
  private log: (() => object)[] = [];
  private count = 0;
  private positions = 0;

  get seq() {
    return this.log.length;
  }

  session = () => ({ id: "ses", seq: this.seq, title: this.title });

  message = ({ call, ...row }: Row) => ({
    ...row,
    parts: [
      { __typename: "PartOfTheFuture" },
      ...(call ? [{ __typename: "ToolCall", ...call }] : []),
    ],
  });

  transcript() {
    const rows = this.rows.filter((row) => !row.removed && row.position !== null);
    return rows.sort((a, b) => Number(a.position) - Number(b.position)).map(this.message);
  }

  queued = () => this.rows.filter((row) => !row.removed && row.position === null);

  open = (kind: WaitKind) => this.waits[kind].filter(({ state }) => state === "OPEN");

  page(last: number, before = Infinity) {
    const all = this.transcript().filter(({ position }) => Number(position) < before);
    const nodes = all.slice(-last);
    const pageInfo = {
      hasPreviousPage: all.length > last,
      startCursor: String(nodes[0]?.position),
    };
    return { nodes, pageInfo, afterSeq: this.seq };
  }

  replay(afterSeq: number): object[] {
    const events = this.log.slice(afterSeq).map((event) => event());
    events.push({ __typename: "UpToDate", seq: this.seq, session: this.session() });
    if (!this.draft) return events;
    const { messageId, text, reasoning } = this.draft;
    return [
      ...events,
      { __typename: "ReasoningDelta", seq: this.seq, messageId, text: reasoning, reset: true },
      { __typename: "TextDelta", seq: this.seq, messageId, text, reset: false },
    ];
  }

  record(__typename: string, fields: () => object = () => ({})) {
    const seq = this.seq + 1;
    const event = () => ({ __typename, seq, storedAt: "", ...fields() });
    this.log.push(event);
    this.onEvent(event());
  }

  say(text: string, { queue = false, clientMessageId = "", id = `msg${this.count++}` } = {}): Row {
    const sent = this.rows.find((row) => row.clientMessageId === clientMessageId);
    if (sent) return sent;
    const row: Row = {
      id,
      seq: 0,
      position: null,
      text,
      clientMessageId: clientMessageId || null,
      removed: false,
    };
    if (id === this.draft?.messageId)
      row.call = { id: `call-${id}`, seq: this.seq + 1, messageId: id, name: "count", result: 0 };
    this.rows.push(row);
    this.store(row, queue);
    return row;
  }

  readQueue() {
    for (const row of this.queued()) this.store(row, false);
  }

  remove(pick: number) {
    const row = picked(this.rows, pick);
    if (!row) return;
    Object.assign(row, { removed: true, seq: this.seq + 1 });
    this.record("MessagesRemoved", () => ({ messageIds: [row.id] }));
  }

  write(channel: "text" | "reasoning", text: string) {
    const reset = !this.draft;
    this.draft ??= { messageId: `msg${this.count++}`, text: "", reasoning: "" };
    this.draft[channel] += text;
    const __typename = channel === "text" ? "TextDelta" : "ReasoningDelta";
    this.onEvent({ __typename, seq: this.seq, messageId: this.draft.messageId, text, reset });
  }

  endStep() {
    if (this.draft) this.say(this.draft.text, { id: this.draft.messageId });
    this.draft = null;
  }

  turn(edge: "TurnStarted" | "TurnEnded") {
    this.draft = null;
    this.record(edge, () => ({ turn: { id: "turn" }, session: this.session() }));
  }

  advanceCall(pick: number) {
    const call = picked(
      this.rows.flatMap((row) => row.call ?? []),
      pick,
    );
    if (!call) return;
    Object.assign(call, { seq: this.seq + 1, result: call.result + 1 });
    this.record("ToolCallChanged", () => ({ toolCall: { __typename: "ToolCall", ...call } }));
  }

  openOrSettle(kind: WaitKind): Wait {
    const [open] = this.open(kind);
    const wait = open ?? { id: `${kind}${this.count++}`, seq: 0, state: "" };
    if (!open) this.waits[kind].push(wait);
    Object.assign(wait, { seq: this.seq + 1, state: open ? WAITS[kind].settled : "OPEN" });
    this.record(WAITS[kind].event, () => ({ [kind]: { ...wait } }));
    return wait;
  }

  replan(text: string) {
    this.plan = [{ text }];
    this.record("PlanChanged", () => ({ plan: this.plan }));
  }

  rename(title: string) {
    this.title = title;
    this.record("SessionChanged", () => ({ session: this.session() }));
  }

  private store(row: Row, queue: boolean) {
    Object.assign(row, { seq: this.seq + 1, position: queue ? null : this.positions++ });
    this.record("MessageStored", () => ({ message: this.message(row) }));
  }
}

export function picked<Item>(items: readonly Item[], pick: number): Item | undefined {
  return items[pick % items.length];
}
