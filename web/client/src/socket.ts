// Subscriptions, on one WebSocket that comes back by itself.
import { CloseCode, createClient } from "graphql-ws/client";
import { backoffMs } from "./backoff.js";
import type { TypedDocument } from "./documents.js";
import { AntiphonError, fromBody, type ErrorBody } from "./errors.js";
import { observable, type Observable } from "./observable.js";
import type { Authorize } from "./tokens.js";

/** `idle` means that nothing is subscribed; `unauthenticated`, that a fresh token was rejected. */
export type ConnectionState =
  "idle" | "connecting" | "connected" | "reconnecting" | "unauthenticated";

export interface Sink<Result> {
  next: (data: Result) => void;
  /** The stream is live again after a gap, and its first frame follows. Re-query if it has no replay. */
  resumed?: () => void;
  /** The stream has ended for good. */
  error?: (error: AntiphonError) => void;
  complete?: () => void;
}

export interface Socket {
  /** Returns a function that unsubscribes. A `variables` function is called at each attempt. */
  subscribe: <Result, Variables extends Record<string, unknown>>(
    document: TypedDocument<Result, Variables>,
    variables: NoInfer<Variables> | (() => NoInfer<Variables>),
    sink: Sink<NoInfer<Result>>,
  ) => () => void;
  connection: Observable<ConnectionState>;
  /** Tries now, rather than when the backoff ends. */
  reconnect: () => void;
  /** Ends every subscription and closes the socket. */
  dispose: () => void;
}

const RESUMABLE = ["RIGHTS_CHANGED", "TOO_SLOW", "TOKEN_EXPIRED"];
const SILENCE_MS = 15_000;

export function createSocket(endpoint: URL, authorize: Authorize, webSocketImpl: unknown): Socket {
  const connection = observable<ConnectionState>("idle");
  const streams = new Set<() => void>();
  const waiting = new Set<() => void>();
  let failures = 0;
  /** How many times in a row the server has closed the socket over the credential. */
  let rejections = 0;
  let retryTimer: ReturnType<typeof setTimeout> | undefined;
  let pongTimer: ReturnType<typeof setTimeout> | undefined;
  let connected = false;

  const socket = createClient({
    url: endpoint.href.replace(/^http/, "ws"),
    webSocketImpl,
    connectionParams: async () => ({ authorization: await authorize(rejections > 0) }),
    // Its own retries would repeat stale variables, and give up on some close codes.
    retryAttempts: 0,
    lazyCloseTimeout: 2_000,
    keepAlive: SILENCE_MS,
    connectionAckWaitTimeout: SILENCE_MS,
    on: {
      connected() {
        connected = true;
        rejections = 0;
        if (streams.size) connection.set("connected");
      },
      // A connection that dies silently, as when a laptop sleeps, sends no close event.
      ping(received) {
        if (!received) pongTimer = setTimeout(() => socket.terminate(), SILENCE_MS);
      },
      message: () => clearTimeout(pongTimer),
      error: () => (connected = false),
      closed(event) {
        connected = false;
        clearTimeout(pongTimer);
        if (closeCode(event) === Number(CloseCode.Forbidden)) rejections += 1;
      },
    },
  });

  function reconnect() {
    clearTimeout(retryTimer);
    retryTimer = undefined;
    const due = [...waiting];
    waiting.clear();
    for (const open of due) open();
  }

  const subscribe: Socket["subscribe"] = (document, variables, sink) => {
    let interrupted = false;
    let release = () => {};

    function open() {
      let current = true;
      const finish = (then: () => void) => {
        if (!current) return;
        release();
        then();
      };
      const values = typeof variables === "function" ? variables() : variables;
      const unsubscribe = socket.subscribe<Parameters<typeof sink.next>[0]>(
        { query: document.toString(), variables: values },
        {
          next({ data, errors }) {
            const [error] = errors ?? [];
            if (error) return finish(() => refused(fromBody(error)));
            if (!current || !data) return;
            failures = 0;
            // graphql-ws would take a subscriber's exception for a broken socket.
            queueMicrotask(() => {
              if (interrupted && streams.has(stop)) sink.resumed?.();
              interrupted = false;
              if (streams.has(stop)) sink.next(data);
            });
          },
          error: (cause) => finish(() => failed(cause)),
          complete: () => finish(() => end(() => sink.complete?.())),
        },
      );
      release = () => {
        if (!current) return;
        current = false;
        // After an error graphql-ws releases the operation itself, and must do so first.
        queueMicrotask(unsubscribe);
      };
    }

    function failed(cause: unknown) {
      if (Array.isArray(cause)) return refused(fromBody(cause[0] as ErrorBody));
      if (closeCode(cause) === Number(CloseCode.Forbidden) && rejections > 1) {
        connection.set("unauthenticated");
        return refused(new AntiphonError("UNAUTHENTICATED", "The credential was rejected."));
      }
      connection.set("reconnecting");
      retry();
    }

    function refused(error: AntiphonError) {
      if (error.transient || RESUMABLE.includes(error.code)) retry();
      else end(() => sink.error?.(error));
    }

    function retry() {
      queueMicrotask(() => (interrupted = true));
      waiting.add(open);
      retryTimer ??= setTimeout(reconnect, backoffMs(failures++));
    }

    /** Queued, so that it comes after the frames that are still to be handed over. */
    function end(tell: () => void) {
      queueMicrotask(() => {
        if (!streams.has(stop)) return;
        stop();
        tell();
      });
    }

    function stop() {
      release();
      waiting.delete(open);
      streams.delete(stop);
      if (streams.size) return;
      reconnect();
      if (connection.getSnapshot() !== "unauthenticated") connection.set("idle");
    }

    if (!streams.size) {
      rejections = 0;
      connection.set(connected ? "connected" : "connecting");
    }
    streams.add(stop);
    open();
    return stop;
  };

  function dispose() {
    for (const stop of [...streams]) stop();
    // It rejects if the socket was still failing to connect, which no longer matters.
    Promise.resolve(socket.dispose()).catch(() => {});
  }

  return { subscribe, connection, reconnect, dispose };
}

function closeCode(event: unknown): unknown {
  return typeof event === "object" && event !== null && "code" in event ? event.code : undefined;
}
