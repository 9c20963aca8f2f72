// Tells the others that the viewer is typing.

import { useClient } from "@antiphon/client/react";
import { useRef } from "react";
import { useConversing } from "../context";
import { ComposerTypingDocument } from "./composer.generated";

/** The server forgets a signal after twice as long. */
const REPEAT_MS = 3000;

export function useTypingSignal() {
  const client = useClient();
  const { session, shared } = useConversing();
  const sentAt = useRef(0);
  return (typing: boolean) => {
    const due = typing ? Date.now() - sentAt.current > REPEAT_MS : sentAt.current > 0;
    if (!session || !shared || !due) return;
    sentAt.current = typing ? Date.now() : 0;
    // A lost signal is not worth a word.
    client
      .request(ComposerTypingDocument, { input: { sessionId: session.id, typing } })
      .catch(() => {});
  };
}
