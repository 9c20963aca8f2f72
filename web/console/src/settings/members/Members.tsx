// The workspace's people.

import { UserPlus, Users } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useQuery, useViewer } from "../../data";
import {
  Avatar,
  Badge,
  Empty,
  ErrorState,
  humanize,
  Page,
  PagedTable,
  Row,
  SearchInput,
  Segmented,
  useDebounced,
  type Option,
} from "../../ui";
import { DialogButton } from "../parts/actions";
import { Titled } from "../parts/values";
import { useGivableRoles } from "../roles/granting";
import { SettingsRolesDocument } from "../roles/roles.generated";
import { AddMemberDialog } from "./MemberDialogs";
import { MemberMenu } from "./MemberMenu";
import { SettingsMembersDocument, type MemberStatus } from "./members.generated";

const STATUSES: Option<MemberStatus | "CURRENT">[] = [
  { value: "CURRENT", label: "Current" },
  { value: "SUSPENDED", label: "Suspended" },
  { value: "REMOVED", label: "Removed" },
];
const NO_ROLES = { permissions: [], builtIn: [], custom: [] };

export function Members() {
  const viewer = useViewer();
  const manages = viewer.can("members:manage");
  const [search, setSearch] = useState("");
  const [status, setStatus] = useState<MemberStatus | "CURRENT">("CURRENT");
  const filter = {
    search: useDebounced(search.trim()) || null,
    status: status === "CURRENT" ? null : status,
  };
  const members = usePagedQuery(SettingsMembersDocument, { filter }, (data) => data.members, {
    keepPrevious: true,
  });
  const table = useQuery(SettingsRolesDocument, {}, { enabled: manages });
  const roles = useGivableRoles(table.data?.roles ?? NO_ROLES);
  return (
    <Page
      title="Members"
      width="narrow"
      description="Your own users join as guests, with their first access token."
      actions={
        manages &&
        roles.builtIn.length > 0 && (
          <DialogButton
            variant="primary"
            icon={<UserPlus />}
            dialog={(close) => <AddMemberDialog roles={roles} onClose={close} />}
          >
            Add member
          </DialogButton>
        )
      }
    >
      {table.error && <ErrorState error={table.error} onRetry={table.refetch} />}
      <Row between wrap>
        <SearchInput label="Search members" maxLength={256} value={search} onValue={setSearch} />
        <Segmented label="Status" options={STATUSES} value={status} onValue={setStatus} />
      </Row>
      <PagedTable
        label="Members"
        query={members}
        columns={[
          {
            header: "Name",
            cell: (member) => (
              <Row gap={3}>
                <Avatar name={member.name} size={28} />
                <Titled
                  title={member.id === viewer.member?.id ? `${member.name} (you)` : member.name}
                >
                  {member.externalId}
                </Titled>
              </Row>
            ),
          },
          {
            header: "Role",
            cell: ({ role, customRole, status }) => (
              <Row wrap>
                {customRole?.name ?? humanize(role)}
                {status !== "ACTIVE" && <Badge tone="warning">{humanize(status)}</Badge>}
              </Row>
            ),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: (member) =>
              manages && roles.covers(member) && <MemberMenu member={member} roles={roles} />,
          },
        ]}
        empty={
          <Empty icon={<Users />} title="Nobody was found">
            A search matches part of a name, or a whole external id.
          </Empty>
        }
      />
    </Page>
  );
}
