// An agent's request for keys and connections. What is typed lives only in this card's state.

import type { SetupRequest } from "@antiphon/client";
import { useMutation } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { SecretInput } from "../../../settings/parts/SecretInput";
import { Actions, Button, Field, Form, Text } from "../../../ui";
import { useConversing } from "../context";
import { useDecides, WaitingCard } from "./Card";
import styles from "./cards.module.css";
import { Audience, Servers, useServers } from "./Servers";

export function AccessCard({ request }: { request: SetupRequest }) {
  const decides = useDecides(request.decider);
  return (
    <WaitingCard
      label="Access request"
      icon={<KeyRound />}
      title="The agent asks for access"
      decider={request.decider}
    >
      <blockquote className={styles.quote}>{request.reason}</blockquote>
      {decides ? (
        <Answering request={request} />
      ) : (
        <Text>It needs {request.items.map(({ name }) => name).join(", ")}.</Text>
      )}
    </WaitingCard>
  );
}

function Answering({ request }: { request: SetupRequest }) {
  const { store } = useConversing();
  const [typed, setTyped] = useState<Partial<Record<string, string>>>({});
  const servers = useServers(request);
  const keys = request.items.filter(({ kind }) => kind === "KEY");
  const values = keys
    .map(({ itemId }) => ({ itemId, value: typed[itemId] ?? "" }))
    .filter(({ value }) => value);
  const answer = useMutation({
    mutationFn: (saves: boolean) => store.answerSetup(request.id, saves ? values : []),
    gcTime: 0,
  });
  const provided = values.length + servers.connected;
  const skipped = request.items.length - provided;
  const underWay = (saves: boolean) => answer.isPending && answer.variables === saves;
  return (
    <>
      <Servers request={request} query={servers.query} />
      <Form error={answer.error} onSubmit={() => provided && answer.mutate(true)}>
        {keys.map((item) => (
          <Field key={item.itemId} label={item.name} hint={<Audience item={item} />}>
            <SecretInput
              placeholder={request.items.length > 1 ? "Leave empty to skip" : undefined}
              value={typed[item.itemId] ?? ""}
              onValue={(value) => setTyped({ ...typed, [item.itemId]: value })}
            />
          </Field>
        ))}
        <div className={styles.foot}>
          <span className={styles.muted}>Nothing that you enter goes into the chat.</span>
          <Actions>
            {!servers.connected && (
              <Button loading={underWay(false)} onClick={() => answer.mutate(false)}>
                Decline
              </Button>
            )}
            <Button type="submit" variant="primary" disabled={!provided} loading={underWay(true)}>
              {provided && skipped ? `Skip ${skipped} and continue` : "Continue"}
            </Button>
          </Actions>
        </div>
      </Form>
    </>
  );
}
