// Runs a routine by hand, and then shows its runs.

import { useState } from "react";
import { useLocation } from "wouter";
import { useMutation } from "../data";
import { Actions, Button, Callout, Dialog, Form } from "../ui";
import { RunRoutineNowDocument } from "./actions.generated";
import { parseJson } from "./draft";
import { JsonField } from "./fields";
import { pathOf, type Listed } from "./kinds";

export function RunNowDialog({
  routine,
  unsaved,
  onClose,
}: {
  routine: Listed;
  unsaved: boolean;
  onClose: () => void;
}) {
  const [, navigate] = useLocation();
  const [input, setInput] = useState("");
  const run = useMutation(RunRoutineNowDocument, {
    inlineError: true,
    onSuccess() {
      onClose();
      navigate(pathOf(routine, "runs"));
    },
  });
  return (
    <Dialog
      title={`Run “${routine.name}”`}
      description="It runs once, with your rights."
      onClose={onClose}
    >
      <Form
        error={run.error}
        onSubmit={() => run.mutate({ input: { routineId: routine.id, input: parseJson(input) } })}
      >
        {unsaved && (
          <Callout tone="warning">This runs the saved version, without your changes.</Callout>
        )}
        <JsonField
          label="Input"
          name="input"
          optional
          hint="JSON, which the model reads as data."
          placeholder='{"team": "billing"}'
          value={input}
          onValue={setInput}
        />
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={run.isPending}>
            Run
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
