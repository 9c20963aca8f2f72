// A tool call that waits for leave to run.

import type { Approval } from "@antiphon/client";
import { useMutation } from "@tanstack/react-query";
import { ShieldQuestion } from "lucide-react";
import { useState } from "react";
import { Actions, Button, Field, Form, RelativeTime, Textarea } from "../../../ui";
import { useConversing } from "../context";
import { useDecides, WaitingCard } from "./Card";
import styles from "./cards.module.css";
import { proposalOf } from "./proposal";

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { store } = useConversing();
  const decides = useDecides(approval.decider);
  const [step, setStep] = useState<"ask" | "edit" | "reject">("ask");
  const [json, setJson] = useState(() => JSON.stringify(approval.arguments, null, 2));
  const [reason, setReason] = useState("");
  const edited = parse(json);
  // A null would be read as no edit, and run what the person meant to change.
  const invalid = step === "edit" && (typeof edited !== "object" || edited === null);
  const decide = useMutation({
    mutationFn: () =>
      store.decide(
        approval.id,
        step === "reject"
          ? { approve: false, reason: reason.trim() || null }
          : { approve: true, arguments: step === "edit" ? edited : undefined },
      ),
  });

  const { title, body } = proposalOf(approval);
  return (
    <WaitingCard
      label="Approval"
      icon={<ShieldQuestion />}
      title={title}
      decider={approval.decider}
    >
      {decides ? (
        <Form error={decide.error} onSubmit={() => !invalid && decide.mutate()}>
          {step === "edit" ? (
            <Field label="Arguments" name="arguments" error={invalid && "Write a JSON object."}>
              <Textarea mono autoFocus spellCheck={false} value={json} onValue={setJson} />
            </Field>
          ) : (
            body
          )}
          {step === "reject" && (
            <Field label="Reason" name="reason" optional hint="The agent is told.">
              <Textarea autoFocus rows={2} value={reason} onValue={setReason} />
            </Field>
          )}
          <div className={styles.foot}>
            <span className={styles.muted}>
              Expires <RelativeTime value={approval.expiresAt} />
            </span>
            <Actions>
              {step === "ask" ? (
                <>
                  <Button variant="ghost" onClick={() => setStep("edit")}>
                    Edit
                  </Button>
                  <Button onClick={() => setStep("reject")}>Reject</Button>
                </>
              ) : (
                <Button onClick={() => setStep("ask")}>Back</Button>
              )}
              <Button
                type="submit"
                variant={step === "reject" ? "danger" : "primary"}
                disabled={invalid}
                loading={decide.isPending}
              >
                {step === "reject" ? "Reject" : "Approve"}
              </Button>
            </Actions>
          </div>
        </Form>
      ) : (
        body
      )}
    </WaitingCard>
  );
}
