// Makes or edits a custom role.

import { useMutation } from "../../data";
import { Field, Input } from "../../ui";
import { Choices, useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { useMayGrant, type RoleTable } from "./granting";
import { SettingsCreateRoleDocument, SettingsUpdateRoleDocument } from "./roles.generated";

export type CustomRole = RoleTable["custom"][number];

interface Props extends Pick<RoleTable, "permissions"> {
  role?: CustomRole;
  onClose: () => void;
}

export function RoleDialog({ role, permissions, onClose }: Props) {
  const [input, bind] = useFields({ name: role?.name ?? "", permissions: role?.permissions ?? [] });
  const options = { inlineError: true, onSuccess: onClose };
  const create = useMutation(SettingsCreateRoleDocument, options);
  const update = useMutation(SettingsUpdateRoleDocument, options);
  const mayGrant = useMayGrant();
  return (
    <FormDialog
      title={role ? `Edit ${role.name}` : "New role"}
      description={role && "A change holds at once for everyone who has this role."}
      action="Save role"
      mutation={role ? update : create}
      onSubmit={() =>
        role
          ? update.mutate({ input: { ...input, customRoleId: role.id } })
          : create.mutate({ input })
      }
      onClose={onClose}
    >
      <Field label="Name" name="name">
        <Input required {...bind("name")} />
      </Field>
      <Choices
        legend="Permissions"
        options={permissions.map(({ name, description }) => ({
          value: name,
          label: name,
          hint: description.replaceAll("`", ""),
          disabled: !mayGrant(name),
        }))}
        {...bind("permissions")}
      />
    </FormDialog>
  );
}
