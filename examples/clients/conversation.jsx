// What the three React examples share: folding events into a conversation, and showing it.
import { useState } from "react";

export const NOTHING_YET = { messages: [], draft: "", failure: null };

/** Events can come twice after a reconnection, and new kinds will be added. Both are harmless. */
export function applyEvent(live, event) {
  switch (event.__typename) {
    case "TextDelta":
      return { ...live, draft: (event.reset ? "" : live.draft) + event.text };
    case "MessageStored": {
      const draft = event.message.role === "ASSISTANT" ? "" : live.draft;
      return { messages: [...live.messages, event.message], draft, failure: null };
    }
    case "TurnEnded":
      return { ...live, draft: "", failure: event.turn.error };
    default:
      return live;
  }
}

export function Conversation({ history, live, error, onSend }) {
  // The id stays until the message is sent, so trying again never stores it twice.
  const blank = () => ({ text: "", clientMessageId: crypto.randomUUID() });
  const [input, setInput] = useState(blank);
  const [sendError, setSendError] = useState(null);

  async function submit(event) {
    event.preventDefault();
    try {
      await onSend(input);
      setInput(blank());
      setSendError(null);
    } catch (failure) {
      setSendError(failure);
    }
  }

  // The newest copy of each message wins. One that is queued has no position yet.
  const byId = new Map([...history, ...live.messages].map((message) => [message.id, message]));
  const messages = [...byId.values()]
    .filter((message) => message.text && !message.removed)
    .sort((a, b) => (a.position ?? Infinity) - (b.position ?? Infinity));
  const problem = sendError ?? error ?? live.failure;

  return (
    <form onSubmit={submit}>
      <ol>
        {messages.map((message) => (
          <li key={message.id}>
            {message.role}: {message.text}
          </li>
        ))}
        {live.draft && <li>{live.draft}…</li>}
      </ol>
      {problem && <p role="alert">{problem.message}</p>}
      <input
        aria-label="Message"
        value={input.text}
        onChange={(event) => setInput({ ...input, text: event.target.value })}
      />
      <button>Send</button>
    </form>
  );
}
