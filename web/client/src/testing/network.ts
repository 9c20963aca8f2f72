// A stand-in for HTTP and the socket between a real client and a `World`, under a test's control.
import { vi } from "vitest";
import { createClient } from "../client.js";
import type { GetToken } from "../tokens.js";
import { picked, World } from "./world.js";

interface Operation {
  query: string;
  variables: {
    last: number;
    before?: string;
    afterSeq: number;
    input: { text: string; clientMessageId: string; sessionId?: string };
  };
}

interface Frame {
  type: string;
  id: string;
  payload: Operation & { authorization: string };
}

const refusal = (code: string) => [{ message: code, extensions: { code, field: "text" } }];

export class Network {
  readonly world = new World();
  readonly sends: Operation["variables"]["input"][] = [];
  token = "good";
  /** While set, answers and events wait until the test hands them over. */
  holding = false;
  /** `answers` loses them after the server has acted. */
  losing: "nothing" | "requests" | "answers" = "nothing";
  gone = false;
  /** Events on their way. */
  events: object[] = [];
  private delivered: object[] = [];
  private answers: ((lost: boolean) => void)[] = [];
  private socket: FakeSocket | undefined;
  private streamId: string | undefined;

  constructor() {
    this.world.onEvent = (event) => this.push([event]);
  }

  client(getToken: GetToken = () => "good") {
    const receive = (socket: FakeSocket, frame: Frame) => this.receive(socket, frame);
    class WebSocket extends FakeSocket {
      send(data: string) {
        queueMicrotask(() => receive(this, JSON.parse(data) as Frame));
      }
    }
    return createClient({
      url: "http://server.test/graphql",
      getToken,
      fetch: this.fetch,
      WebSocket,
    });
  }

  deliver(count: number) {
    for (const event of this.events.splice(0, count)) {
      if ("storedAt" in event) this.delivered.push(event);
      this.socket?.emit({
        type: "next",
        id: this.streamId,
        payload: { data: { sessionEvents: event } },
      });
    }
  }

  repeat(pick: number) {
    const event = picked(this.delivered, pick);
    if (event && this.streamId) this.events.unshift(event);
  }

  /** Moves a stored event to the front. Deltas have no number of their own, so they keep their order. */
  overtake(pick: number) {
    const event = picked(
      this.events.filter((each) => "storedAt" in each),
      pick,
    );
    if (event) this.events = [event, ...this.events.filter((each) => each !== event)];
  }

  answer(pick: number, lost = false) {
    this.answers.splice(pick % this.answers.length, 1)[0]?.(lost);
  }

  cut(code = 1006) {
    this.forget();
    this.socket?.close(code);
  }

  endStream(code: string) {
    if (this.streamId)
      this.socket?.emit({ type: "error", id: this.streamId, payload: refusal(code) });
    this.forget();
  }

  /** Stops holding, and lets enough time pass for any backoff. */
  async settle() {
    this.holding = false;
    this.deliver(Infinity);
    while (this.answers.length) this.answer(0);
    await vi.advanceTimersByTimeAsync(25_000);
  }

  private forget() {
    this.streamId = undefined;
    this.events = [];
  }

  private push(events: object[]) {
    if (!this.streamId) return;
    this.events.push(...events);
    if (!this.holding) this.deliver(Infinity);
  }

  private receive(socket: FakeSocket, { type, id, payload }: Frame) {
    if (socket.readyState !== FakeSocket.OPEN) return;
    this.socket = socket;
    if (type === "ping") socket.emit({ type: "pong" });
    if (type === "complete" && id === this.streamId) this.forget();
    if (type === "connection_init") {
      if (payload.authorization === `Bearer ${this.token}`) socket.emit({ type: "connection_ack" });
      else this.cut(4403);
    }
    if (type === "subscribe") {
      this.forget();
      this.streamId = id;
      const { afterSeq } = payload.variables;
      if (afterSeq < this.world.expired) this.endStream("CURSOR_EXPIRED");
      else this.push(this.world.replay(afterSeq));
    }
  }

  private fetch: typeof fetch = async (_url, init) => {
    if (this.losing === "requests") throw new TypeError("fetch failed");
    if (new Headers(init?.headers).get("Authorization") !== `Bearer ${this.token}`) {
      return Response.json({ errors: refusal("UNAUTHENTICATED") }, { status: 401 });
    }
    const answer = Response.json(
      this.execute((await new Response(init?.body).json()) as Operation),
    );
    const lost = this.holding
      ? await new Promise<boolean>((resolve) => this.answers.push(resolve))
      : this.losing === "answers";
    if (lost) throw new TypeError("fetch failed");
    return answer;
  };

  private execute({ query, variables: { last, before, input } }: Operation) {
    const { world } = this;
    if (query.startsWith("mutation StoreSend")) {
      this.sends.push(input);
      if (!input.text) return { errors: refusal("VALIDATION_FAILED") };
      const row = world.say(input.text, {
        clientMessageId: input.clientMessageId,
        queue: !!world.draft,
      });
      return {
        data: {
          sendMessage: {
            message: world.message(row),
            session: world.session(),
            afterSeq: row.seq - 1,
          },
        },
      };
    }
    if (query.startsWith("mutation StoreAnswerSetup")) {
      return { data: { answerSetupRequest: { setupRequest: world.openOrSettle("setupRequest") } } };
    }
    const session = {
      ...world.session(),
      messages: world.page(last, before ? Number(before) : undefined),
      queuedMessages: world.queued().map(world.message),
      openApprovals: world.open("approval"),
      openSetupRequests: world.open("setupRequest"),
      openQuestions: [],
      openBrowserCalls: [],
      plan: world.plan,
    };
    return { data: { session: this.gone ? null : session } };
  }
}

class FakeSocket {
  static readonly CONNECTING = 0;
  static readonly OPEN = 1;
  static readonly CLOSING = 2;
  static readonly CLOSED = 3;
  readyState: number = FakeSocket.OPEN;
  onopen?: () => void;
  onmessage?: (event: { data: string }) => void;
  onclose?: (event: { code: number; reason: string }) => void;

  constructor() {
    queueMicrotask(() => this.onopen?.());
  }

  emit(frame: object) {
    if (this.readyState === FakeSocket.OPEN) this.onmessage?.({ data: JSON.stringify(frame) });
  }

  close(code: number) {
    if (this.readyState === FakeSocket.CLOSED) return;
    this.readyState = FakeSocket.CLOSED;
    this.onclose?.({ code, reason: "" });
  }
}
