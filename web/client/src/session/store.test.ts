// Sends, snapshots and lost access, against a stand-in for the server.
import { beforeEach, expect, test, vi } from "vitest";
import { Network } from "../testing/network.js";
import { createSessionStore } from "./store.js";
import type { SessionOptions } from "./types.js";

let network: Network;

beforeEach(() => {
  vi.useFakeTimers();
  network = new Network();
  return () => vi.useRealTimers();
});

async function open(options: SessionOptions = {}) {
  const store = createSessionStore(network.client(), { sessionId: "ses", ...options });
  const listener = vi.fn();
  store.subscribe(listener);
  await network.settle();
  return { store, listener };
}

test("sends that fail keep their text and order, and can be sent again", async () => {
  const onError = vi.fn();
  const { store } = await open({ onError });
  network.losing = "requests";
  const sends = Promise.all([store.send("one"), store.send("two")]);
  expect(store.getSnapshot().pending).toMatchObject([{ error: null }, { error: null }]);
  await network.settle();
  expect(await sends).toEqual([null, null]);
  expect(store.getSnapshot().pending).toMatchObject([
    { input: { text: "one" }, error: { code: "NETWORK" } },
    { input: { text: "two" }, error: { code: "NETWORK" } },
  ]);
  expect(onError).toHaveBeenCalledOnce();

  network.losing = "nothing";
  await Promise.all(store.getSnapshot().pending.map((each) => store.resend(each.clientMessageId)));
  expect(store.getSnapshot()).toMatchObject({
    pending: [],
    messages: [{ text: "one" }, { text: "two" }],
  });
});

test("a refused send is not repeated, holds nothing up, and stays until discarded", async () => {
  const { store } = await open();
  await Promise.all([store.send(""), store.send("next")]);
  const [refused] = store.getSnapshot().pending;
  expect(refused?.error).toMatchObject({ code: "VALIDATION_FAILED", field: "text" });
  expect(network.sends.map(({ text }) => text)).toEqual(["", "next"]);
  store.discard(refused?.clientMessageId ?? "");
  expect(store.getSnapshot().pending).toEqual([]);
});

test("a send whose answer is lost is confirmed by the stream", async () => {
  const onError = vi.fn();
  const { store } = await open({ onError });
  network.losing = "answers";
  void store.send("once");
  await network.settle();
  expect(store.getSnapshot()).toMatchObject({ pending: [], messages: [{ text: "once" }] });
  expect(onError).not.toHaveBeenCalled();
});

test("a lost first answer does not make a second session", async () => {
  const onSessionStart = vi.fn();
  const { store } = await open({ sessionId: null, onSessionStart });
  expect(store.getSnapshot().status).toBe("new");
  network.losing = "answers";
  void store.send("one");
  await network.settle();
  network.losing = "nothing";
  await store.send("two");
  expect(network.sends.at(-1)).toMatchObject({ text: "two", sessionId: "ses" });
  expect(store.getSnapshot().messages).toMatchObject([{ text: "one" }, { text: "two" }]);
  expect(onSessionStart).toHaveBeenCalledOnce();
});

test("a burst of tokens makes one snapshot, in which the rest keeps its identity", async () => {
  network.world.say("old");
  const { store, listener } = await open();
  const before = store.getSnapshot();
  listener.mockClear();
  for (let n = 0; n < 500; n++) network.world.write("text", "a");
  await network.settle();
  expect(listener).toHaveBeenCalledOnce();
  expect(store.getSnapshot().draft?.text).toBe("a".repeat(500));
  expect(store.getSnapshot().messages).toBe(before.messages);

  network.world.endStep();
  await network.settle();
  expect(store.getSnapshot().messages).toHaveLength(2);
  expect(store.getSnapshot().messages[0]).toBe(before.messages[0]);
});

test("a load that meets an outage comes back by itself", async () => {
  network.losing = "requests";
  const { store } = await open();
  expect(store.getSnapshot()).toMatchObject({ status: "error", error: { code: "NETWORK" } });
  network.losing = "nothing";
  await network.settle();
  expect(store.getSnapshot()).toMatchObject({ status: "ready", error: null, live: true });
});

test("lost access empties the store", async () => {
  network.world.say("private");
  const onSessionEnd = vi.fn();
  const { store } = await open({ onSessionEnd });
  network.endStream("NOT_FOUND");
  await network.settle();
  expect(store.getSnapshot()).toMatchObject({ status: "gone", session: null, messages: [] });
  expect(onSessionEnd.mock.calls).toEqual([["ses"]]);
});

test("a session that cannot be seen is gone from the start", async () => {
  network.gone = true;
  expect((await open()).store.getSnapshot().status).toBe("gone");
});

test("of the sends from before a reload, only those that never arrived are offered again", async () => {
  network.world.say("one", { clientMessageId: "a" });
  const { store } = await open({
    unsent: [
      { clientMessageId: "a", input: { text: "one" } },
      { clientMessageId: "b", input: { text: "two" } },
    ],
  });
  expect(store.getSnapshot().pending).toMatchObject([
    { clientMessageId: "b", error: { code: "NETWORK" } },
  ]);
  expect(network.sends).toEqual([]);
  await store.resend("b");
  expect(network.sends).toMatchObject([{ clientMessageId: "b", text: "two" }]);
});

test("a compaction's end replaces its notice, until the next turn", async () => {
  const { store } = await open();
  const notice = { code: "COMPACTING", aboutMessageId: null };
  network.world.record("Notice", () => notice);
  await network.settle();
  expect(store.getSnapshot()).toMatchObject({ notices: [notice], compaction: null });
  const ended = { outcome: "FAILED", session: network.world.session() };
  network.world.record("CompactionFinished", () => ended);
  await network.settle();
  expect(store.getSnapshot()).toMatchObject({ notices: [], compaction: ended });
  network.world.turn("TurnStarted");
  await network.settle();
  expect(store.getSnapshot().compaction).toBeNull();
});

test("a setup request stays open if its answer is lost, and its values are never held", async () => {
  const { id } = network.world.openOrSettle("setupRequest");
  const { store } = await open();
  const values = [{ itemId: "1", value: "hunter2" }];
  network.losing = "requests";
  await expect(store.answerSetup(id, values)).rejects.toMatchObject({ code: "NETWORK" });
  expect(store.getSnapshot().setupRequests).toMatchObject([{ id }]);
  expect(JSON.stringify(store.getSnapshot())).not.toContain("hunter2");

  network.losing = "nothing";
  await store.answerSetup(id, values);
  expect(store.getSnapshot().setupRequests).toEqual([]);
});
