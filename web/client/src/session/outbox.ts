// Messages on their way to the server. They go one at a time, so that they keep their order.
import { withRetries } from "../backoff.js";
import { AntiphonError, toAntiphonError } from "../errors.js";
import { randomId } from "../ids.js";
import type { Message, PendingSend, SendInput, SessionOptions } from "./types.js";

const TRIES = 4;

interface Owner {
  deliver: (send: PendingSend) => Promise<Message>;
  changed: () => void;
  failed: (error: AntiphonError) => void;
}

export class Outbox {
  pending: readonly PendingSend[];
  /** Settles when every send so far has. */
  idle: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly owner: Owner,
    unsent: SessionOptions["unsent"] = [],
  ) {
    const error = new AntiphonError("NETWORK", "The server did not confirm it.");
    this.pending = unsent.map(({ clientMessageId, input }) => ({ clientMessageId, input, error }));
  }

  add(input: SendInput): Promise<Message | null> {
    const send = { clientMessageId: randomId(), input, error: null };
    this.pending = [...this.pending, send];
    return this.enqueue(send);
  }

  resend(clientMessageId: string): Promise<Message | null> {
    const send = this.find(clientMessageId);
    if (!send?.error) return Promise.resolve(null);
    this.mark(send, null);
    return this.enqueue(send);
  }

  /** The server has it, or the person has given it up. */
  drop(clientMessageId: string | null): void {
    const send = this.find(clientMessageId);
    if (send) this.pending = this.pending.filter((each) => each !== send);
  }

  private enqueue(send: PendingSend): Promise<Message | null> {
    const sent = this.idle.then(() => this.deliver(send));
    this.idle = sent;
    this.owner.changed();
    return sent;
  }

  private async deliver(send: PendingSend): Promise<Message | null> {
    if (this.find(send.clientMessageId)?.error !== null) return null;
    try {
      const message = await withRetries(TRIES, () => this.owner.deliver(send));
      this.drop(send.clientMessageId);
      return message;
    } catch (cause) {
      // The stream may have confirmed it, though the answer was lost.
      if (!this.find(send.clientMessageId)) return null;
      const error = toAntiphonError(cause);
      // After an outage the messages behind it must not overtake it.
      const failing = error.transient ? this.pending.filter((each) => !each.error) : [send];
      for (const each of failing) this.mark(each, error);
      this.owner.failed(error);
      return null;
    } finally {
      this.owner.changed();
    }
  }

  private find(clientMessageId: string | null): PendingSend | undefined {
    return this.pending.find((each) => each.clientMessageId === clientMessageId);
  }

  private mark({ clientMessageId }: PendingSend, error: AntiphonError | null): void {
    this.pending = this.pending.map((each) =>
      each.clientMessageId === clientMessageId ? { ...each, error } : each,
    );
  }
}
