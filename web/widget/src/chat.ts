// One conversation as the views see it: the client's store, and what the person is in the middle of.

import {
  createSessionStore,
  toAntiphonError,
  type AntiphonError,
  type Client,
  type SessionOptions,
  type SessionStore,
} from "@antiphon/client";
import {
  WidgetAgentDocument,
  WidgetViewerDocument,
  type WidgetAgentQuery,
} from "./widget.generated";

export class Chat {
  readonly store: SessionStore;
  agent: WidgetAgentQuery["agent"] = null;
  viewerId: string | undefined;
  /** Why the person's last action failed. */
  problem: AntiphonError | null = null;
  acting = false;
  private options: SessionOptions = {};

  constructor(
    readonly client: Client,
    sessionId: string | null,
    readonly changed: () => void,
  ) {
    this.store = createSessionStore(client, { sessionId });
  }

  get state() {
    return this.store.getSnapshot();
  }

  configure(options: SessionOptions) {
    this.options = options;
    this.store.setOptions(options);
  }

  /** Follows the session until the returned function is called. */
  watch(): () => void {
    const stops = [
      this.store.subscribe(this.changed),
      this.client.connection.subscribe(this.changed),
    ];
    void this.act(() => this.introduce());
    return () => stops.forEach((stop) => stop());
  }

  /** Runs an action, and keeps its failure to show. */
  async act(action: () => Promise<unknown>) {
    this.problem = null;
    this.acting = true;
    this.changed();
    try {
      await action();
    } catch (cause) {
      this.problem = toAntiphonError(cause);
    }
    this.acting = false;
    this.changed();
  }

  /** After a failure, tries everything anew. */
  recover() {
    this.client.reconnect();
    if (this.state.status === "error") this.store.reload();
    void this.act(() => this.introduce());
  }

  private async introduce() {
    const { agentId: id, onError } = this.options;
    try {
      const [{ viewer }, found] = await Promise.all([
        this.client.request(WidgetViewerDocument),
        id ? this.client.request(WidgetAgentDocument, { id }) : null,
      ]);
      this.viewerId = viewer.member?.id;
      this.agent = found?.agent ?? null;
    } catch (cause) {
      onError?.(toAntiphonError(cause));
      throw cause;
    }
  }
}
