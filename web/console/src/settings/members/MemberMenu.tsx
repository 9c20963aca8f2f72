// What a manager can do to one member.

import { KeyRound, Pencil, UserCheck, UserLock, UserX } from "lucide-react";
import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../../data";
import { Dialog, Loaded, MenuItem, MenuSeparator } from "../../ui";
import { SettingsKeysDocument } from "../keys/keys.generated";
import { KeyTable } from "../keys/KeyTable";
import { RowMenu, useAskFirst } from "../parts/actions";
import type { GivableRoles } from "../roles/granting";
import { EditMemberDialog } from "./MemberDialogs";
import {
  SettingsReinstateMemberDocument,
  SettingsRemoveMemberDocument,
  SettingsSuspendMemberDocument,
  type SettingsMemberFragment as Member,
} from "./members.generated";

export function MemberMenu({ member, roles }: { member: Member; roles: GivableRoles }) {
  const { id: memberId, name, status } = member;
  const isViewer = useViewer().member?.id === memberId;
  const [dialog, setDialog] = useState<"edit" | "keys">();
  const close = () => setDialog(undefined);
  const askFirst = useAskFirst();
  const suspend = useMutation(SettingsSuspendMemberDocument, { success: `Suspended ${name}` });
  const reinstate = useMutation(SettingsReinstateMemberDocument, { success: `Reinstated ${name}` });
  const remove = useMutation(SettingsRemoveMemberDocument, { success: `Removed ${name}` });
  const suspension = {
    title: `Suspend ${name}?`,
    description: "Their keys and tokens stop working until you reinstate them.",
    action: "Suspend",
  };
  const removal = {
    title: `Remove ${name}?`,
    description:
      "Their keys are revoked and they leave others’ sessions, for good. Their messages stay.",
    action: "Remove",
  };
  return (
    <>
      <RowMenu name={name}>
        <MenuItem icon={<Pencil />} onSelect={() => setDialog("edit")}>
          Edit
        </MenuItem>
        {status !== "REMOVED" && (
          <MenuItem icon={<KeyRound />} onSelect={() => setDialog("keys")}>
            Keys
          </MenuItem>
        )}
        {status !== "REMOVED" && !isViewer && (
          <>
            <MenuSeparator />
            {status === "SUSPENDED" ? (
              <MenuItem icon={<UserCheck />} onSelect={() => reinstate.mutate({ memberId })}>
                Reinstate
              </MenuItem>
            ) : (
              <MenuItem
                icon={<UserLock />}
                onSelect={() => askFirst(suspension, () => suspend.mutate({ memberId }))}
              >
                Suspend
              </MenuItem>
            )}
            <MenuItem
              danger
              icon={<UserX />}
              onSelect={() => askFirst(removal, () => remove.mutate({ memberId }))}
            >
              Remove
            </MenuItem>
          </>
        )}
      </RowMenu>
      {dialog === "edit" && <EditMemberDialog member={member} roles={roles} onClose={close} />}
      {dialog === "keys" && <MemberKeys member={member} onClose={close} />}
    </>
  );
}

function MemberKeys({ member, onClose }: { member: Member; onClose: () => void }) {
  const query = useQuery(SettingsKeysDocument, { memberId: member.id });
  const title = `Keys of ${member.name}`;
  return (
    <Dialog size="lg" title={title} onClose={onClose}>
      <Loaded query={query}>{({ apiKeys }) => <KeyTable label={title} keys={apiKeys} />}</Loaded>
    </Dialog>
  );
}
