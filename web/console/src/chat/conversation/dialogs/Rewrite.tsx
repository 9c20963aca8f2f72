// Edits a message and asks again, or amends it in place.

import type { Message } from "@antiphon/client";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Actions, Button, Dialog, Field, Form, Textarea } from "../../../ui";
import { useConversing } from "../context";

const WORDS = {
  edit: {
    title: "Edit and ask again",
    description: "Everything after this message is dropped. What tools have done is not undone.",
    action: "Ask again",
  },
  amend: {
    title: "Amend your message",
    description: "Only its words change, and the agent is not asked.",
    action: "Save",
  },
};

interface Props {
  kind: "edit" | "amend";
  message: Message;
  onClose: () => void;
}

export function Rewrite({ kind, message, onClose }: Props) {
  const { store } = useConversing();
  const [text, setText] = useState(message.text);
  const save = useMutation({ mutationFn: () => store[kind](message.id, text), onSuccess: onClose });
  const { action, ...heading } = WORDS[kind];
  return (
    <Dialog {...heading} onClose={onClose}>
      <Form error={save.error} onSubmit={() => save.mutate()}>
        <Field label="Your message" name="text">
          <Textarea value={text} onValue={setText} />
        </Field>
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={save.isPending}>
            {action}
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
