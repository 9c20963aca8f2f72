// Copies a recap into the comments of the session's subject, and takes it out again.

import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../../../data";
import { recordTitle } from "../../../records/names";
import { Button, Callout } from "../../../ui";
import { ChatDetailsDocument } from "../../details.generated";
import * as api from "../conversation.generated";

interface Props {
  sessionId: string;
  recap: { id: string; comment: object | null };
}

export function AttachRecap({ sessionId, recap }: Props) {
  const subject = useQuery(ChatDetailsDocument, { id: sessionId }).data?.session?.subject;
  const writes = useViewer().can("records:write");
  const [attached, setAttached] = useState(recap.comment !== null);
  const attach = useMutation(api.ConversationAttachRecapDocument, {
    onSuccess: () => setAttached(true),
  });
  const detach = useMutation(api.ConversationDetachRecapDocument, {
    onSuccess: () => setAttached(false),
  });
  if (!subject || !writes) return null;
  const change = attached ? detach : attach;
  return (
    <Callout
      tone={attached ? "success" : "neutral"}
      action={
        <Button
          size="sm"
          loading={change.isPending}
          onClick={() => change.mutate({ input: { recapId: recap.id } })}
        >
          {attached ? "Detach" : "Attach"}
        </Button>
      }
    >
      {attached
        ? "It is attached as a comment, for all who read the record."
        : `Attach it to ${recordTitle(subject)} as a comment, for all who read that record.`}
    </Callout>
  );
}
