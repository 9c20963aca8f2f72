// Whatever the network does to events and pages, the store ends equal to the server.
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Network } from "../testing/network.js";
import { createSessionStore } from "./store.js";
import type { SessionStore } from "./types.js";

interface Scene {
  network: Network;
  world: Network["world"];
  store: SessionStore;
  sent: string[];
}

const STEPS = {
  say: ({ world }, n) => world.say(`said ${n}`),
  queue: ({ world }, n) => world.say(`queued ${n}`, { queue: true }),
  readQueue: ({ world }) => world.readQueue(),
  remove: ({ world }, n) => world.remove(n),
  write: ({ world }, n) => world.write(n % 3 ? "text" : "reasoning", `${n} `),
  endStep: ({ world }) => world.endStep(),
  step({ world }) {
    world.write("text", "answer");
    world.endStep();
  },
  turn: ({ world }, n) => world.turn(n % 2 ? "TurnStarted" : "TurnEnded"),
  call: ({ world }, n) => world.advanceCall(n),
  approval: ({ world }) => world.openOrSettle("approval"),
  setupRequest: ({ world }) => world.openOrSettle("setupRequest"),
  plan: ({ world }, n) => world.replan(`item ${n}`),
  rename: ({ world }, n) => world.rename(`title ${n}`),
  unknown: ({ world }) => world.record("EventOfTheFuture"),
  expire: ({ world }) => (world.expired = world.seq),
  deliver: ({ network }, n) => network.deliver(n),
  overtake({ network }, n) {
    network.overtake(n);
    network.deliver(1);
  },
  repeat: ({ network }, n) => network.repeat(n),
  answer: ({ network }, n) => network.answer(n),
  loseAnswer: ({ network }, n) => network.answer(n, true),
  interrupt: ({ network }, n) => (n % 2 ? network.cut() : network.endStream("TOO_SLOW")),
  send({ store, sent }) {
    const text = `mine ${sent.length}`;
    sent.push(text);
    void store.send(text);
  },
  older: ({ store }) => void store.loadOlder().catch(() => {}),
} satisfies Record<string, (scene: Scene, n: number) => unknown>;

const step = fc.tuple(
  fc.constantFrom(...Object.entries<(scene: Scene, n: number) => unknown>(STEPS)),
  fc.nat(11),
  fc.constantFrom(0, 0, 300),
);

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test("shuffled, repeated and interrupted streams end as the server's transcript", async () => {
  vi.useFakeTimers();
  // Backoff has jitter, and graphql-ws makes its ids from the same source.
  let random = 0;
  vi.spyOn(Math, "random").mockImplementation(() => (random = (random + Math.SQRT2) % 1));
  const steps = fc.array(step, { maxLength: 60, size: "max" });
  const property = fc.asyncProperty(fc.boolean(), steps, async (loadsFirst, steps) => {
    vi.clearAllTimers();
    random = 0;
    const network = new Network();
    const { world } = network;
    const store = createSessionStore(network.client(), { sessionId: "ses", pageSize: 2 });
    const scene: Scene = { network, world, store, sent: [] };
    for (let n = 0; n < 5; n++) STEPS.step(scene);
    const shown: string[][] = [];
    network.holding = !loadsFirst;
    store.subscribe(() => {
      const { messages, queued, pending, draft } = store.getSnapshot();
      shown.push([
        ...[...messages, ...queued].map((each) => each.clientMessageId ?? each.id),
        ...pending.map((each) => each.clientMessageId),
        draft?.messageId ?? "",
      ]);
    });
    await vi.advanceTimersByTimeAsync(0);
    network.holding = true;

    for (const [[, run], n, ms] of steps) {
      run(scene, n);
      await vi.advanceTimersByTimeAsync(ms);
    }
    await network.settle();
    for (const each of store.getSnapshot().pending) await store.resend(each.clientMessageId);
    await network.settle();

    const newest = store.getSnapshot().messages;
    expect(newest).toEqual(world.transcript().slice(world.transcript().length - newest.length));
    while (store.getSnapshot().hasOlder) await store.loadOlder();
    expect(store.getSnapshot()).toMatchObject({
      status: "ready",
      live: true,
      session: { title: world.title },
      messages: world.transcript(),
      queued: world.queued().map(world.message),
      draft: world.draft,
      approvals: world.open("approval"),
      setupRequests: world.open("setupRequest"),
      plan: world.plan,
      pending: [],
    });
    const stored = world.rows.filter((row) => row.clientMessageId).map((row) => row.text);
    expect(stored.sort()).toEqual(scene.sent.sort());
    expect(shown.filter((keys) => new Set(keys).size < keys.length)).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
}, 120_000);
