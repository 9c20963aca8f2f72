// Keeps a replica current: reads the newest page, follows from there, and starts over when it must.
import { backoffMs } from "../backoff.js";
import type { Client } from "../client.js";
import { AntiphonError, toAntiphonError } from "../errors.js";
import {
  StoreEventsDocument,
  StoreLoadDocument,
  StoreOlderDocument,
} from "./operations.generated.js";
import { Replica } from "./replica.js";
import type { SessionEvent } from "./types.js";

interface Owner {
  pageSize: () => number;
  changed: () => void;
  applied: (event: SessionEvent) => void;
  failed: (error: AntiphonError) => void;
}

export class Follower {
  replica: Replica | null = null;
  error: AntiphonError | null = null;
  live = false;
  loadingOlder: Promise<void> | null = null;
  private cancel = () => {};
  private failures = 0;

  constructor(
    private readonly client: Client,
    readonly id: string,
    private readonly owner: Owner,
  ) {}

  start(): void {
    if (this.replica && !this.error) this.follow(this.replica);
    else void this.load();
  }

  stop(): void {
    this.cancel();
    this.live = false;
  }

  async load(): Promise<void> {
    this.stop();
    const abort = new AbortController();
    this.cancel = () => abort.abort();
    try {
      const variables = { id: this.id, last: this.owner.pageSize(), clientId: this.client.id };
      const { session } = await this.client.request(StoreLoadDocument, variables, abort);
      if (abort.signal.aborted) return;
      if (!session) throw new AntiphonError("NOT_FOUND", "This conversation is not available.");
      this.replica = Replica.of(session);
      this.error = null;
      this.failures = 0;
      this.follow(this.replica);
      this.owner.changed();
    } catch (cause) {
      if (!abort.signal.aborted) this.fail(toAntiphonError(cause));
    }
  }

  loadOlder(): Promise<void> {
    const messages = this.replica?.messages;
    if (this.loadingOlder || !messages?.olderCursor) return this.loadingOlder ?? Promise.resolve();
    const variables = { id: this.id, last: this.owner.pageSize(), before: messages.olderCursor };
    this.loadingOlder = this.client
      .request(StoreOlderDocument, variables)
      // After a reload meanwhile, this adds to a replica that is no longer shown.
      .then(({ session }) => void (session && messages.addPage(session.messages)))
      .finally(() => {
        this.loadingOlder = null;
        this.owner.changed();
      });
    this.owner.changed();
    return this.loadingOlder;
  }

  private follow(replica: Replica): void {
    this.stop();
    const { client } = this;
    const unwatch = client.connection.subscribe(() => {
      if (!this.live || client.connection.getSnapshot() === "connected") return;
      this.live = false;
      this.owner.changed();
    });
    const variables = () => ({ id: this.id, afterSeq: replica.seq, clientId: client.id });
    const unsubscribe = client.subscribe(StoreEventsDocument, variables, {
      resumed: () => (this.live = false),
      next: ({ sessionEvents: event }) => {
        if (event.__typename === "UpToDate") this.live = true;
        if (replica.apply(event)) this.owner.applied(event);
      },
      error: (error) => (error.code === "CURSOR_EXPIRED" ? void this.load() : this.fail(error)),
    });
    this.cancel = () => {
      unwatch();
      unsubscribe();
    };
  }

  private fail(error: AntiphonError): void {
    this.stop();
    const isNews = error.code !== this.error?.code;
    this.error = error;
    if (error.code === "NOT_FOUND") this.replica = null;
    if (error.transient) {
      const timer = setTimeout(() => void this.load(), backoffMs(this.failures++));
      this.cancel = () => clearTimeout(timer);
    }
    this.owner.changed();
    if (isNews) this.owner.failed(error);
  }
}
