// The record that a session is about.

import { Box, X } from "lucide-react";
import { useMutation, useViewer } from "../../data";
import { RecordLink } from "../../records/RecordLink";
import { RecordPicker, useRecordSearch } from "../../records/RecordPicker";
import { Button, IconButton } from "../../ui";
import { mayAsk } from "../conversation/context";
import type { Details } from "../details";
import { HeaderSubjectDocument } from "./header.generated";
import styles from "./Header.module.css";

export function Subject({ session }: { session: Details }) {
  const { id: sessionId, subject } = session;
  const { can } = useViewer();
  const changes = mayAsk(session) && can("chat") && can("records:read");
  const anyRecord = useRecordSearch(null, null, changes && !subject).data?.records.nodes[0];
  const set = useMutation(HeaderSubjectDocument);
  if (subject) {
    return (
      <span className={styles.subject} role="group" aria-label="Subject">
        <RecordLink record={subject} />
        {changes && (
          <IconButton
            size="sm"
            label="Clear the subject"
            icon={<X />}
            loading={set.isPending}
            onClick={() => set.mutate({ sessionId })}
          />
        )}
      </span>
    );
  }
  if (!changes || !anyRecord) return null;
  return (
    <RecordPicker
      label="Set the subject"
      trigger={
        <Button
          variant="ghost"
          size="sm"
          icon={<Box />}
          className={styles.chip}
          aria-label="Set the subject"
        >
          <span className={styles.spare}>Subject</span>
        </Button>
      }
      onPick={({ id }) => set.mutate({ sessionId, recordId: id })}
    />
  );
}
