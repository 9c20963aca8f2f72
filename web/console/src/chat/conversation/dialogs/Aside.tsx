// Questions about the conversation, which add nothing to it.

import { useSubscription } from "@antiphon/client/react";
import { GitFork } from "lucide-react";
import { useState } from "react";
import {
  Actions,
  Button,
  Callout,
  CopyButton,
  Dialog,
  Form,
  Row,
  Spinner,
  Stack,
  Text,
  Textarea,
} from "../../../ui";
import { useFork } from "../actions";
import { sends } from "../composer/keys";
import { useConversing } from "../context";
import { ConversationAsideDocument } from "../conversation.generated";
import { Prose } from "../Prose";
import type { DialogProps } from "./Dialogs";

/** The server takes no more as `earlier`. */
const REMEMBERED = 20;

export function Aside({ sessionId, first, onClose }: DialogProps & { first: string }) {
  const { can } = useConversing();
  const fork = useFork();
  const [earlier, setEarlier] = useState<{ question: string; answer: string }[]>([]);
  const [question, setQuestion] = useState(first);
  const [answer, setAnswer] = useState("");
  const [ended, setEnded] = useState(false);
  const [cut, setCut] = useState(false);
  const [text, setText] = useState("");
  const [error, setError] = useState<unknown>();

  useSubscription(
    ConversationAsideDocument,
    question ? { input: { sessionId, question, earlier: earlier.slice(-REMEMBERED) } } : null,
    {
      next({ aside }) {
        setAnswer((now) => now + aside.text);
        if (aside.finishReason) setCut(aside.finishReason === "LENGTH");
      },
      // Subscribing again asks again.
      resumed: () => setAnswer(""),
      error(cause) {
        setError(cause);
        setText((now) => now || question);
        setQuestion("");
      },
      complete: () => setEnded(true),
    },
  );
  // Frames may arrive between two renders, so the answer is filed once they have all been added.
  if (ended) {
    setEnded(false);
    setEarlier([...earlier, { question, answer }]);
    setQuestion("");
  }

  function ask() {
    if (question || !text.trim()) return;
    setQuestion(text.trim());
    setAnswer("");
    setCut(false);
    setText("");
    setError(undefined);
  }

  return (
    <Dialog
      size="lg"
      title="Ask on the side"
      description="The agent answers from the conversation, without tools. Nothing here is kept."
      onClose={onClose}
    >
      {earlier.map((aside, index) => (
        <Stack key={index} gap={2}>
          <Text strong>{aside.question}</Text>
          <Prose text={aside.answer} />
          <Row>
            <CopyButton text={aside.answer} label="Copy answer" />
            {can("fork") && (
              <Button
                size="sm"
                variant="ghost"
                icon={<GitFork />}
                loading={fork.isPending}
                onClick={() => fork.mutate({ input: { sessionId, aside } })}
              >
                Fork from here
              </Button>
            )}
          </Row>
        </Stack>
      ))}
      {question && (
        <Stack gap={2}>
          <Text strong>{question}</Text>
          {answer ? <Prose text={answer} /> : <Spinner />}
        </Stack>
      )}
      {cut && <Callout>The answer reached its length limit.</Callout>}
      <Form error={error} onSubmit={ask}>
        <Textarea
          rows={2}
          aria-label="Your question"
          placeholder={earlier.length ? "Ask a follow-up" : "What is still open?"}
          value={text}
          onValue={setText}
          onKeyDown={(event) => {
            if (!sends(event)) return;
            event.preventDefault();
            ask();
          }}
        />
        <Actions>
          <Button
            type="submit"
            variant="primary"
            loading={Boolean(question)}
            disabled={!text.trim()}
          >
            Ask
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
