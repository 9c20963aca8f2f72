// What each built-in role may do, and the workspace's own roles.

import { Check, Minus, Plus, Shield } from "lucide-react";
import { useMutation, useQuery, useViewer } from "../../data";
import { Empty, humanize, Loaded, Page, Section, Table } from "../../ui";
import { DeleteItem, DialogButton, EditMenu } from "../parts/actions";
import { Titled } from "../parts/values";
import { useMayGrant, type RoleTable } from "./granting";
import { RoleDialog, type CustomRole } from "./RoleDialog";
import { SettingsDeleteRoleDocument, SettingsRolesDocument } from "./roles.generated";

export function Roles() {
  const query = useQuery(SettingsRolesDocument, {});
  return (
    <Page
      title="Roles"
      width="narrow"
      description="No built-in role reads other people’s conversations."
    >
      <Loaded query={query}>
        {({ roles }) => (
          <>
            <CustomRoles {...roles} />
            <BuiltInRoles {...roles} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function BuiltInRoles({ permissions, builtIn }: RoleTable) {
  return (
    <Section title="Built-in roles">
      <Table
        label="Built-in roles"
        rows={permissions}
        columns={[
          {
            header: "Permission",
            cell: ({ name, description }) => (
              <Titled title={<code>{name}</code>}>{description.replaceAll("`", "")}</Titled>
            ),
          },
          ...builtIn.map((role) => ({
            header: humanize(role.role),
            cell: ({ name }: { name: string }) =>
              role.permissions.includes(name) ? (
                <Check role="img" aria-label="Yes" color="var(--success)" />
              ) : (
                <Minus role="img" aria-label="No" color="var(--border-strong)" />
              ),
          })),
        ]}
      />
    </Section>
  );
}

function CustomRoles({ permissions, custom }: RoleTable) {
  const manages = useViewer().can("roles:manage");
  const mayGrant = useMayGrant();
  if (!manages && custom.length === 0) return null;
  return (
    <Section
      title="Custom roles"
      actions={
        manages && (
          <DialogButton
            icon={<Plus />}
            dialog={(close) => <RoleDialog permissions={permissions} onClose={close} />}
          >
            New role
          </DialogButton>
        )
      }
    >
      <Table
        label="Custom roles"
        rows={custom}
        columns={[
          {
            header: "Role",
            cell: (role) => (
              <Titled title={role.name}>{role.permissions.join(", ") || "No permissions"}</Titled>
            ),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: (role) =>
              manages &&
              role.permissions.every(mayGrant) && (
                <RoleMenu role={role} permissions={permissions} />
              ),
          },
        ]}
        empty={
          <Empty icon={<Shield />} title="No custom roles">
            Make one for a job that no built-in role fits, such as an auditor’s.
          </Empty>
        }
      />
    </Section>
  );
}

function RoleMenu({ role, permissions }: { role: CustomRole } & Pick<RoleTable, "permissions">) {
  const remove = useMutation(SettingsDeleteRoleDocument, { success: "Role deleted" });
  return (
    <EditMenu
      name={role.name}
      dialog={(close) => <RoleDialog role={role} permissions={permissions} onClose={close} />}
    >
      <DeleteItem
        title={`Delete ${role.name}?`}
        description="Anyone who has this role needs another one first."
        onDelete={() => remove.mutate({ customRoleId: role.id })}
      />
    </EditMenu>
  );
}
