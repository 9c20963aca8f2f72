// What was decided, changed and is open, written for the viewer alone.

import { useEffect } from "react";
import { useMutation } from "../../../data";
import { RecordLink } from "../../../records/RecordLink";
import {
  Actions,
  Button,
  Callout,
  CopyButton,
  Dialog,
  Empty,
  ErrorState,
  Loading,
  plural,
  Row,
  Text,
} from "../../../ui";
import { ConversationRecapDocument, type RecapScope } from "../conversation.generated";
import { Prose } from "../Prose";
import { AttachRecap } from "./AttachRecap";
import type { DialogProps } from "./Dialogs";

export function Recap({ sessionId, scope, onClose }: DialogProps & { scope: RecapScope }) {
  const { mutate, data, error, variables } = useMutation(ConversationRecapDocument, {
    refresh: [],
    inlineError: true,
  });
  useEffect(() => mutate({ input: { sessionId, scope } }), [mutate, sessionId, scope]);
  const recap = data?.recap.recap;
  const partial = variables?.input.scope === "SINCE_READ";
  const gaps =
    recap &&
    [
      recap.messagesLeftOut > 0 && `leaves out ${plural(recap.messagesLeftOut, "earlier message")}`,
      recap.messagesShortened > 0 &&
        `covers only the start of ${plural(recap.messagesShortened, "long message")}`,
    ].filter(Boolean);
  return (
    <Dialog
      size="lg"
      title={partial ? "Since you last read" : "Recap"}
      description="The chat does not show this."
      onClose={onClose}
    >
      {error ? (
        <ErrorState
          title="No recap could be written"
          error={error}
          onRetry={() => mutate(variables)}
        />
      ) : !data ? (
        <Loading label="Writing the recap" />
      ) : recap ? (
        <Prose text={recap.text} />
      ) : (
        <Empty title="There is nothing new to recap" />
      )}
      {gaps && gaps.length > 0 && <Callout>It {gaps.join(", and ")}.</Callout>}
      {recap?.records.nodes[0] && (
        <Row wrap role="group" aria-label="Records">
          {recap.records.nodes.map((record) => (
            <RecordLink key={record.id} record={record} />
          ))}
          {recap.records.pageInfo.hasNextPage && <Text muted>The inspector lists more.</Text>}
        </Row>
      )}
      {recap && <AttachRecap key={recap.id} sessionId={sessionId} recap={recap} />}
      <Actions>
        {recap && <CopyButton text={recap.text} label="Copy recap" />}
        {data && partial && (
          <Button onClick={() => mutate({ input: { sessionId, scope: "EVERYTHING" } })}>
            Recap everything
          </Button>
        )}
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </Actions>
    </Dialog>
  );
}
