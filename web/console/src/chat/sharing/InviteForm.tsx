import { ChevronDown } from "lucide-react";
import { useState } from "react";
import { useMutation, useViewer } from "../../data";
import { Actions, Button, Field, Form, Input, MemberPicker, Select, Text } from "../../ui";
import { ChatDetailsDocument } from "../details.generated";
import { describeRole, ROLES, type ParticipantRole } from "./roles";
import { SharingAddDocument, SharingParticipantsDocument } from "./sharing.generated";
import styles from "./Sharing.module.css";

const NOBODY = { id: "", name: "" };

/** Those who may not list members, such as guests, invite by id. */
export function InviteForm({ sessionId, exclude }: { sessionId: string; exclude: string[] }) {
  const [person, setPerson] = useState(NOBODY);
  const [role, setRole] = useState<ParticipantRole>("ASK");
  const [note, setNote] = useState("");
  const canList = useViewer().can("members:read");
  const add = useMutation(SharingAddDocument, {
    inlineError: true,
    refresh: [SharingParticipantsDocument, ChatDetailsDocument],
    onSuccess() {
      setPerson(NOBODY);
      setNote("");
    },
  });
  const input = { sessionId, memberId: person.id.trim(), role, note: note.trim() || null };
  return (
    <Form error={add.error} onSubmit={() => add.mutate({ input })}>
      <div className={styles.pair}>
        {canList ? (
          <Field label="Person">
            <MemberPicker
              exclude={exclude}
              onPick={setPerson}
              trigger={
                <Button className={styles.picker}>
                  <Text truncate muted={!person.id}>
                    {person.name || "Choose someone"}
                  </Text>
                  <ChevronDown />
                </Button>
              }
            />
          </Field>
        ) : (
          <Field label="Member id" name="memberId" hint="Ask them, or your administrator.">
            <Input mono required value={person.id} onValue={(id) => setPerson({ id, name: "" })} />
          </Field>
        )}
        <Field label="Role" name="role" hint={describeRole(role)?.hint}>
          <Select value={role} options={ROLES} onValue={setRole} />
        </Field>
      </div>
      <Field label="Note" name="note" optional>
        <Input maxLength={500} placeholder="Only they see it" value={note} onValue={setNote} />
      </Field>
      <Actions>
        <Button type="submit" variant="primary" disabled={!input.memberId} loading={add.isPending}>
          Invite
        </Button>
      </Actions>
    </Form>
  );
}
