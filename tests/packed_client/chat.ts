// An application that has installed the client. It chats, and prints what its store shows.
import { createClient, createSessionStore, type SessionSnapshot } from "@antiphon/client";
import type { renderMarkdown } from "@antiphon/client/markdown";
import type { useSession } from "@antiphon/client/react";
import WebSocket from "ws";

export type Checked = [ReturnType<typeof useSession>["draft"], Parameters<typeof renderMarkdown>];

const { url, key, agentId } = JSON.parse(process.argv[2] ?? "") as {
  url: string;
  key: string;
  agentId: string;
};
const print = (value: unknown) => console.log(JSON.stringify(value));

let token = "stale";
const client = createClient({
  url,
  WebSocket,
  getToken: ({ forceRefresh }) => (token = forceRefresh ? key : token),
});

const heard: string[] = [];
const store = createSessionStore(client, {
  agentId,
  newSession: { purpose: "Counting" },
  browserTools: [
    {
      name: "pick",
      description: "Picks.",
      inputSchema: { type: "object" },
      run: (input) => ({ input }),
    },
  ],
  onSessionStart: () => heard.push("session"),
  onApproval: ({ id }) => void store.decide(id, { approve: true }),
  onRunEnd: ({ status }) => print(`run ${status}`),
  onError: ({ code }) => heard.push(code),
});
store.subscribe(() => {});

function until(holds: (snapshot: SessionSnapshot) => unknown) {
  return new Promise<SessionSnapshot>((resolve) => {
    const look = () => holds(store.getSnapshot()) && resolve(store.getSnapshot());
    store.subscribe(look);
    look();
  });
}

// @ts-expect-error The types come with the package.
void (() => store.send({ text: 1 }));

await store.send("Count");
print((await until(({ draft }) => draft)).sessionId);
await until(({ live }) => !live);
const sending = store.send("Sent while cut off");
print("cut off");
await sending;
print((await until(({ live, draft }) => live && draft?.text !== "One ")).draft?.text);
await until(
  ({ messages, session }) => messages.at(-1)?.text === "Done" && session?.phase === "IDLE",
);
await store.markRead();
const { messages, pending, queued, draft, approvals, session } = store.getSnapshot();
print({
  messages: messages.map(({ id, text }) => ({ id, text })),
  calls: messages
    .flatMap(({ parts }) => parts)
    .flatMap((part) => (part.__typename === "ToolCall" ? part.state : [])),
  left: [...pending, ...queued, ...approvals, ...(draft ? [draft] : [])],
  unread: session?.unread,
  heard,
});
