// Tokens and reconnection, against a stand-in for the server.
import { beforeEach, expect, test, vi } from "vitest";
import type { Client } from "./client.js";
import { StoreEventsDocument, StoreLoadDocument } from "./session/operations.generated.js";
import { Network } from "./testing/network.js";

let network: Network;

beforeEach(() => {
  vi.useFakeTimers();
  network = new Network();
  return () => vi.useRealTimers();
});

const load = (client: Client) =>
  client.request(StoreLoadDocument, { id: "ses", last: 1, clientId: "" });

function follow(client: Client) {
  const sink = { next: vi.fn(), resumed: vi.fn(), error: vi.fn() };
  const variables = vi.fn(() => ({ id: "ses", afterSeq: 0, clientId: "" }));
  return { ...sink, variables, stop: client.subscribe(StoreEventsDocument, variables, sink) };
}

test("requests that are rejected together share one refresh", async () => {
  const refresh = vi.fn(() => new Promise<string>((resolve) => setTimeout(resolve, 10, "good")));
  const client = network.client(({ forceRefresh }) => (forceRefresh ? refresh() : "stale"));
  const loads = Promise.all([load(client), load(client)]);
  await network.settle();
  expect(await loads).toMatchObject([{ session: { id: "ses" } }, { session: { id: "ses" } }]);
  expect(refresh).toHaveBeenCalledOnce();
});

test("a rejected token is retried only once, on either transport", async () => {
  const getToken = vi.fn(() => "revoked");
  const twice = [[{ forceRefresh: false }], [{ forceRefresh: true }]];
  const client = network.client(getToken);
  await expect(load(client)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  expect(getToken.mock.calls).toEqual(twice);

  getToken.mockClear();
  const streams = [follow(client), follow(client)];
  await network.settle();
  expect(getToken.mock.calls).toEqual(twice);
  for (const { error } of streams)
    expect(error.mock.calls).toMatchObject([[{ code: "UNAUTHENTICATED" }]]);
  expect(client.connection.getSnapshot()).toBe("unauthenticated");
});

test("a socket whose token expires comes back with a fresh one", async () => {
  let held = "good";
  const client = network.client(({ forceRefresh }) => (held = forceRefresh ? network.token : held));
  const states: string[] = [];
  client.connection.subscribe(() => states.push(client.connection.getSnapshot()));
  const stream = follow(client);
  await network.settle();
  network.token = "fresh";
  network.cut(4403);
  await network.settle();
  stream.stop();
  expect(states).toEqual(["connecting", "connected", "reconnecting", "connected", "idle"]);
  expect(stream.resumed).toHaveBeenCalledOnce();
});

test("a socket outlasts a `getToken` that fails for a while", async () => {
  const getToken = vi.fn<() => Promise<string>>().mockRejectedValue(new Error("offline"));
  const client = network.client(getToken);
  await expect(load(client)).rejects.toMatchObject({ code: "TOKEN_UNAVAILABLE" });
  const stream = follow(client);
  await network.settle();
  getToken.mockResolvedValue("good");
  await network.settle();
  expect(stream.next).toHaveBeenCalledOnce();
});

test.each(["RIGHTS_CHANGED", "TOO_SLOW", "SHUTTING_DOWN", "TOKEN_EXPIRED"])(
  "a stream resumes after %s, with its variables read again",
  async (code) => {
    const stream = follow(network.client());
    await network.settle();
    network.endStream(code);
    await network.settle();
    expect(stream.variables).toHaveBeenCalledTimes(2);
    expect(stream.resumed).toHaveBeenCalledOnce();
    expect(stream.error).not.toHaveBeenCalled();
  },
);

test("the credential goes to no other origin", async () => {
  const request = network.client().fetch("//other.test/file");
  await expect(request).rejects.toMatchObject({ code: "CLIENT_ERROR" });
});
