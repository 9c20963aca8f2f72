import { X } from "lucide-react";
import { Callout, IconButton, store, Text, useStored } from "../../ui";
import styles from "../Chat.module.css";
import type { Details } from "../details";

/** The owner's words to the viewer. Opening the chat marks it read, so they stay until dismissed. */
export function InvitationNote({ session: { id, invitation, owner } }: { session: Details }) {
  const dismissed = useStored(`invitation:${id}`);
  if (!invitation?.note || dismissed === invitation.invitedAt) return null;
  const dismiss = (
    <IconButton
      size="sm"
      label="Dismiss the note"
      icon={<X />}
      onClick={() => store(`invitation:${id}`, invitation.invitedAt)}
    />
  );
  return (
    <Callout tone="accent" className={styles.note} action={dismiss}>
      <Text strong>{owner?.name ?? "The owner"} invited you:</Text> {invitation.note}
    </Callout>
  );
}
