// Reads someone else's session, after a warning.

import { useState } from "react";
import { useMutation } from "../../data";
import {
  Badge,
  Button,
  Callout,
  Empty,
  Field,
  formatDateTime,
  humanize,
  Input,
  JsonView,
  Row,
  Text,
} from "../../ui";
import { FormDialog } from "../parts/FormDialog";
import {
  SettingsAuditLogDocument,
  SettingsTranscriptDocument,
  type SettingsAuditedMessageFragment as Message,
  type SettingsTranscriptQuery,
} from "./audit.generated";
import styles from "./Transcript.module.css";

export function Transcript(props: { sessionId?: string; onClose: () => void }) {
  const [sessionId, setSessionId] = useState(props.sessionId ?? "");
  const [loaded, setLoaded] = useState<SettingsTranscriptQuery["auditTranscript"]>();
  // Each read is logged, so it runs as a mutation does: on a press, and never again by itself.
  const read = useMutation(SettingsTranscriptDocument, {
    inlineError: true,
    refresh: [SettingsAuditLogDocument],
    onSuccess: ({ auditTranscript: page }) =>
      setLoaded((later) => page && { ...page, nodes: [...page.nodes, ...(later?.nodes ?? [])] }),
  });
  const readPage = () =>
    read.mutate({ sessionId: sessionId.trim(), before: loaded?.pageInfo.startCursor });
  return (
    <FormDialog
      size="lg"
      title={loaded ? "Transcript" : "Read a transcript"}
      description={loaded && "This read is in the audit log."}
      action="Read, and log it"
      mutation={read}
      onSubmit={readPage}
      onClose={props.onClose}
      result={
        loaded && (
          <>
            {read.error && <Callout tone="danger">{read.error.message}</Callout>}
            {loaded.pageInfo.hasPreviousPage && (
              <Button loading={read.isPending} onClick={readPage}>
                Read earlier messages
              </Button>
            )}
            {loaded.nodes.length === 0 && <Empty title="It has no messages" />}
            {loaded.nodes.map((message) => (
              <Entry key={message.id} message={message} />
            ))}
          </>
        )
      }
    >
      <Callout tone="warning">
        This is someone’s private conversation. Each page that you read goes in the audit log, under
        your name. The people in it are not told.
      </Callout>
      <Field
        label="Session id"
        name="sessionId"
        error={loaded === null && "There is no such session."}
      >
        <Input required mono placeholder="ses_…" value={sessionId} onValue={setSessionId} />
      </Field>
    </FormDialog>
  );
}

/** Plain text, since rendered Markdown could hide some of what was written. */
function Entry({ message }: { message: Message }) {
  return (
    <article className={styles.message} data-role={message.role}>
      <Row wrap>
        <Text strong>{message.author?.name ?? humanize(message.role)}</Text>
        <Text muted small>
          {formatDateTime(message.createdAt)}
        </Text>
        {message.removed && <Badge>Removed</Badge>}
      </Row>
      {message.text && <p>{message.text}</p>}
      {message.parts.map((part, index) => {
        if (part.__typename === "FilePart")
          return (
            <Text key={index} muted>
              File: {part.name}
            </Text>
          );
        return (
          part.__typename === "ToolCall" && (
            <details key={index}>
              <summary>
                <code>{part.name}</code> · {humanize(part.state)}
              </summary>
              <JsonView
                label="tool call"
                value={{ arguments: part.arguments, result: part.result }}
              />
            </details>
          )
        );
      })}
    </article>
  );
}
