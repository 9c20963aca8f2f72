// The people of a session. Its owner invites, changes roles and removes; the others only look.

import { X } from "lucide-react";
import { useMutation, usePagedQuery } from "../../data";
import {
  Avatar,
  Badge,
  Dialog,
  IconButton,
  Loaded,
  LoadMore,
  Select,
  Text,
  useConfirm,
} from "../../ui";
import { useRights, type Details } from "../details";
import { ChatDetailsDocument } from "../details.generated";
import type { Person } from "../header/usePresence";
import { InviteForm } from "./InviteForm";
import { describeRole, ROLES, type ParticipantRole } from "./roles";
import {
  SharingAddDocument,
  SharingParticipantsDocument,
  SharingRemoveDocument,
} from "./sharing.generated";
import styles from "./Sharing.module.css";

interface Props {
  session: Details;
  present: readonly Person[];
  onClose: () => void;
}

export default function SharingDialog({ session, present, onClose }: Props) {
  const { edits } = useRights(session);
  const { id } = session;
  const people = usePagedQuery(SharingParticipantsDocument, { id }, (d) => d.session?.participants);
  return (
    <Dialog
      title={edits ? "Share this chat" : "People in this chat"}
      description="Everyone here reads the whole chat, including what was said before they came."
      onClose={onClose}
    >
      {edits && (
        <InviteForm sessionId={id} exclude={people.data?.map(({ member }) => member.id) ?? []} />
      )}
      <Loaded query={people}>
        {(participants) => (
          <ul aria-label="Participants" className={styles.people}>
            {participants.map(({ member, role }) => (
              <li key={member.id}>
                <Avatar name={member.name} />
                <span className={styles.name}>
                  <Text truncate>{member.name}</Text>
                  {present.some(({ memberId }) => memberId === member.id) && (
                    <Badge tone="success">Here</Badge>
                  )}
                </span>
                {member.id === session.owner?.id ? (
                  <Text muted>Owner</Text>
                ) : (
                  <Access session={session} member={member} role={role} />
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <LoadMore query={people} />
    </Dialog>
  );
}

interface AccessProps {
  session: Details;
  member: { id: string; name: string };
  role: ParticipantRole;
}

function Access({ session, member, role }: AccessProps) {
  const { manages, edits } = useRights(session);
  const refresh = [SharingParticipantsDocument, ChatDetailsDocument];
  const change = useMutation(SharingAddDocument, { refresh });
  const remove = useMutation(SharingRemoveDocument, { refresh });
  const confirm = useConfirm();
  const ids = { sessionId: session.id, memberId: member.id };

  async function askToRemove() {
    const title = `Remove ${member.name}?`;
    const description = "They lose this chat at once. What they wrote stays.";
    if (await confirm({ title, description, action: "Remove", danger: true })) remove.mutate(ids);
  }

  return (
    <>
      {edits ? (
        <Select
          aria-label={`Role of ${member.name}`}
          className={styles.role}
          value={change.isPending ? change.variables.input.role : role}
          options={ROLES}
          onValue={(chosen) => change.mutate({ input: { ...ids, role: chosen } })}
        />
      ) : (
        <Text muted>{describeRole(role)?.label}</Text>
      )}
      {manages && (
        <IconButton
          size="sm"
          label={`Remove ${member.name}`}
          icon={<X />}
          loading={remove.isPending}
          onClick={() => void askToRemove()}
        />
      )}
    </>
  );
}
