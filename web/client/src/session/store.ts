// One conversation, as a chat interface needs it: snapshots to render, and actions.
import { withRetries } from "../backoff.js";
import type { Client } from "../client.js";
import { toAntiphonError, type AntiphonError } from "../errors.js";
import { randomId } from "../ids.js";
import { observable } from "../observable.js";
import { runBrowserCall } from "./browserTools.js";
import { Follower } from "./follower.js";
import { keepNewest } from "./messages.js";
import * as api from "./operations.generated.js";
import { Outbox } from "./outbox.js";
import { NO_CONTENT, Replica } from "./replica.js";
import { watchRun } from "./runs.js";
import type {
  Run,
  Message,
  PendingSend,
  Session,
  SessionContent,
  SessionEvent,
  SessionOptions,
  SessionSnapshot,
  SessionStore,
} from "./types.js";

/** Events within this time make one snapshot. */
const MERGE_MS = 30;
const EDIT_TRIES = 3;

export function createSessionStore(client: Client, initial: SessionOptions = {}): SessionStore {
  let options = initial;
  let follower = initial.sessionId ? follow(initial.sessionId) : null;
  let subscribers = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let readThrough = -1;
  let startedTurnId: string | undefined;
  const announced = new Set<string>();
  const runs = new Map<string, (() => void) | undefined>();
  const outbox = new Outbox({ deliver, changed: publish, failed: report }, initial.unsent);
  const state = observable(snapshot(NO_CONTENT));

  function follow(id: string): Follower {
    return new Follower(client, id, {
      pageSize: () => options.pageSize ?? 50,
      changed: publish,
      applied,
      failed(error) {
        report(error);
        if (error.code === "NOT_FOUND") tell(options.onSessionEnd, id);
      },
    });
  }

  function status(): SessionSnapshot["status"] {
    if (!follower) return "new";
    if (follower.error) return follower.error.code === "NOT_FOUND" ? "gone" : "error";
    return follower.replica ? "ready" : "loading";
  }

  function snapshot(before: SessionContent): SessionSnapshot {
    const content = follower?.replica?.content(before) ?? NO_CONTENT;
    if (outbox.pending.length) {
      for (const each of [...content.messages, ...content.queued])
        outbox.drop(each.clientMessageId);
    }
    return {
      ...content,
      status: status(),
      error: follower?.error ?? null,
      sessionId: follower?.id ?? null,
      live: follower?.live ?? false,
      loadingOlder: Boolean(follower?.loadingOlder),
      pending: outbox.pending,
    };
  }

  function publish(): void {
    clearTimeout(timer);
    timer = undefined;
    const now = snapshot(state.getSnapshot());
    state.set(now);
    // During a replay, what looks open may be settled by the next event.
    if (!now.live) return;
    for (const approval of now.approvals) {
      if (!announced.has(approval.id)) tell(options.onApproval, approval);
      announced.add(approval.id);
    }
    for (const call of now.browserCalls) {
      runBrowserCall(client, call, options.browserTools ?? []).catch(report);
    }
  }

  function applied(event: SessionEvent): void {
    timer ??= setTimeout(publish, MERGE_MS);
    // A turn that another server resumes is started a second time.
    if (event.__typename === "TurnStarted" && event.turn.id !== startedTurnId) {
      startedTurnId = event.turn.id;
      tell(options.onTurnStart, event.turn);
    } else if (event.__typename === "TurnEnded") {
      publish();
      tell(options.onTurnEnd, event.turn);
    } else if (event.__typename === "RunLaunched" && !runs.has(event.runId)) {
      const { runId } = event;
      tell(options.onRunStart, { id: runId });
      const ended = (run: Run) => tell(options.onRunEnd, run);
      runs.set(runId, options.onRunEnd && watchRun(client, runId, ended, report));
    }
    tell(options.onEvent, event);
  }

  function rest(): void {
    follower?.stop();
    for (const unwatch of runs.values()) unwatch?.();
  }

  function report(cause: unknown): AntiphonError {
    const error = toAntiphonError(cause);
    tell(options.onError, error);
    return error;
  }

  function begin(session: Session, afterSeq: number): void {
    follower = follow(session.id);
    follower.replica = new Replica(session, afterSeq);
    if (subscribers) follower.start();
    tell(options.onSessionStart, session);
  }

  async function deliver({ clientMessageId, input }: PendingSend): Promise<Message> {
    const { agentId, newSession, context, browserTools } = options;
    if (!follower && newSession) {
      const created = await client.request(api.StoreCreateDocument, {
        input: { ...newSession, agentId },
      });
      // From the start of its log, which has messages already if people were invited.
      begin(created.createSession.session, 0);
      publish();
    }
    const { sendMessage: sent } = await client.request(api.StoreSendDocument, {
      input: {
        timezone: Intl.DateTimeFormat().resolvedOptions().timeZone,
        context,
        ...input,
        ...(follower ? { sessionId: follower.id } : { agentId }),
        clientMessageId,
        clientId: client.id,
        browserTools: browserTools?.map(({ name, description, inputSchema }) => ({
          name,
          description,
          inputSchema,
        })),
      },
    });
    if (follower?.error) reload();
    if (!follower) begin(sent.session, sent.afterSeq);
    const replica = follower?.replica;
    replica?.putSession(sent.session);
    // A copy that the replica has passed could bring back what a reload has dropped.
    if (replica && sent.message.seq > replica.seq) replica.messages.put(sent.message);
    return sent.message;
  }

  function reload(): void {
    if (subscribers) void follower?.load();
  }

  /** Runs an action, unless there is no session yet. */
  async function act(run: (follower: Follower) => Promise<unknown>): Promise<void> {
    try {
      if (follower) await run(follower);
    } catch (cause) {
      throw report(cause);
    }
  }

  async function stop(clientMessageId?: string): Promise<void> {
    // A stop that overtook its message would stop nothing.
    await outbox.idle;
    await act(({ id }) =>
      client.request(api.StoreStopDocument, { input: { sessionId: id, clientMessageId } }),
    );
  }

  return {
    getSnapshot: state.getSnapshot,
    subscribe(listener) {
      const unsubscribe = state.subscribe(listener);
      let subscribed = true;
      if (subscribers++ === 0) follower?.start();
      return () => {
        unsubscribe();
        if (subscribed && --subscribers === 0) rest();
        subscribed = false;
      };
    },
    setOptions(next) {
      options = next;
    },
    send(input) {
      // A first message whose answer was lost may have started the session that this belongs in.
      for (const { clientMessageId, error } of follower ? [] : outbox.pending) {
        if (error?.transient) void outbox.resend(clientMessageId);
      }
      return outbox.add(typeof input === "string" ? { text: input } : input);
    },
    resend: (clientMessageId) => outbox.resend(clientMessageId),
    discard(clientMessageId) {
      outbox.drop(clientMessageId);
      publish();
    },
    edit: (messageId, text) =>
      act(() => {
        const input = { messageId, text, clientMessageId: randomId() };
        return withRetries(EDIT_TRIES, () => client.request(api.StoreEditDocument, { input }));
      }),
    amend: (messageId, text) =>
      act(() => client.request(api.StoreAmendDocument, { input: { messageId, text } })),
    reload,
    loadOlder: () => act((current) => current.loadOlder()),
    stop: () => stop(),
    withdraw: stop,
    retry: () =>
      act(async ({ replica }) => {
        const turnId = replica?.session.lastTurn?.id;
        if (turnId) await client.request(api.StoreRetryDocument, { input: { turnId } });
      }),
    decide: (approvalId, decision) =>
      act(async ({ replica }) => {
        const input = { ...decision, approvalId };
        const { decideApproval } = await client.request(api.StoreDecideDocument, { input });
        if (replica) keepNewest(replica.approvals, decideApproval.approval);
        publish();
      }),
    answer: (questionSetId, answers) =>
      act(async ({ replica }) => {
        const input = { questionSetId, answers };
        const { answerQuestions } = await client.request(api.StoreAnswerDocument, { input });
        if (replica) keepNewest(replica.questions, answerQuestions.questionSet);
        publish();
      }),
    answerSetup: (setupRequestId, values) =>
      act(async ({ replica }) => {
        const input = { setupRequestId, values };
        const { answerSetupRequest } = await client.request(api.StoreAnswerSetupDocument, {
          input,
        });
        if (replica) keepNewest(replica.setupRequests, answerSetupRequest.setupRequest);
        publish();
      }),
    markRead: () =>
      act(async ({ id, replica }) => {
        const throughPosition = state.getSnapshot().messages.at(-1)?.position ?? -1;
        if (throughPosition <= readThrough) return;
        const input = { sessionId: id, throughPosition };
        const { markSessionRead } = await client.request(api.StoreMarkReadDocument, { input });
        readThrough = Math.max(readThrough, throughPosition);
        replica?.putSession(markSessionRead.session);
        publish();
      }),
  };
}

/** Calls back once the store's own step is over, so that a throw or an action cannot upset it. */
function tell<Value>(callback: ((value: Value) => void) | undefined, value: Value): void {
  if (callback) queueMicrotask(() => callback(value));
}
