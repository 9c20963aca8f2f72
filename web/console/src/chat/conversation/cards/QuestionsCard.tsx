// Questions from the agent.

import type { QuestionSet } from "@antiphon/client";
import { useMutation } from "@tanstack/react-query";
import { MessageCircleQuestion } from "lucide-react";
import { useId, useState } from "react";
import { Actions, Button, Form, Input, plural } from "../../../ui";
import { useConversing } from "../context";
import { useDecides, WaitingCard } from "./Card";
import styles from "./cards.module.css";

interface Reply {
  chosen: string[];
  own: string;
}
const NO_REPLY: Reply = { chosen: [], own: "" };

export function QuestionsCard({ set }: { set: QuestionSet }) {
  const { store } = useConversing();
  const decides = useDecides(set.decider);
  // By index, since a model chooses the ids.
  const [replies, setReplies] = useState(() => set.questions.map(() => NO_REPLY));
  const answer = useMutation({ mutationFn: (answers: object) => store.answer(set.id, answers) });
  const answers = set.questions.flatMap(({ id, multiSelect }, index) => {
    const { chosen, own } = replies[index] ?? NO_REPLY;
    const values = own.trim() ? [...chosen, own.trim()] : chosen;
    return values.length ? [[id, multiSelect ? values : values[0]] as const] : [];
  });
  const count = set.questions.length;
  return (
    <WaitingCard
      label="Questions"
      icon={<MessageCircleQuestion />}
      title={`The agent has ${count === 1 ? "a question" : plural(count, "question")}`}
      decider={set.decider}
    >
      <Form error={answer.error} onSubmit={() => answer.mutate(Object.fromEntries(answers))}>
        {set.questions.map((question, index) => (
          <Question
            key={question.id}
            question={question}
            disabled={!decides}
            reply={replies[index] ?? NO_REPLY}
            onReply={(reply) => setReplies(replies.map((old, at) => (at === index ? reply : old)))}
          />
        ))}
        {decides && (
          <Actions>
            <Button disabled={answer.isPending} onClick={() => answer.mutate({})}>
              Skip
            </Button>
            <Button
              type="submit"
              variant="primary"
              disabled={!answers.length}
              loading={answer.isPending}
            >
              Answer
            </Button>
          </Actions>
        )}
      </Form>
    </WaitingCard>
  );
}

interface Props {
  question: QuestionSet["questions"][number];
  disabled: boolean;
  reply: Reply;
  onReply: (reply: Reply) => void;
}

function Question({ question, disabled, reply: { chosen, own }, onReply }: Props) {
  const { text, options, multiSelect, allowFreeText } = question;
  const name = useId();
  function choose(id: string, on: boolean) {
    if (!multiSelect) return onReply({ chosen: [id], own: "" });
    onReply({ own, chosen: on ? [...chosen, id] : chosen.filter((each) => each !== id) });
  }
  return (
    <fieldset className={styles.question} disabled={disabled}>
      <legend>{text}</legend>
      {options.map(({ id, label }) => (
        <label key={id} className={styles.option}>
          <input
            type={multiSelect ? "checkbox" : "radio"}
            name={name}
            checked={chosen.includes(id)}
            onChange={({ target }) => choose(id, target.checked)}
          />
          {label}
        </label>
      ))}
      {allowFreeText && !disabled && (
        <Input
          aria-label="Your own answer"
          placeholder={options.length ? "Something else" : "Your answer"}
          maxLength={10_000}
          value={own}
          onValue={(next) => onReply({ own: next, chosen: multiSelect ? chosen : [] })}
        />
      )}
    </fieldset>
  );
}
