// Adds a member, and edits one.

import { useState } from "react";
import { useMutation } from "../../data";
import { Checkbox, Field, humanize, Input, Secret, Select, Text } from "../../ui";
import { useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { Copyable } from "../parts/values";
import type { GivableRoles } from "../roles/granting";
import {
  SettingsAddMemberDocument,
  SettingsUpdateMemberDocument,
  type SettingsMemberFragment,
} from "./members.generated";

interface Props {
  roles: GivableRoles;
  onClose: () => void;
}

/** The fields of both dialogs, and the input that they make. It holds only what has changed. */
function useMemberForm(roles: GivableRoles, member?: SettingsMemberFragment) {
  const usual = roles.builtIn.includes("MEMBER") ? "MEMBER" : (roles.builtIn[0] ?? "");
  const [initial] = useState({
    name: member?.name ?? "",
    role: member?.customRole?.id ?? member?.role ?? usual,
    externalId: member?.externalId ?? "",
  });
  const [{ name, role, externalId }, bind] = useFields(initial);
  const builtIn = roles.builtIn.find((each) => each === role);
  const input = {
    name,
    ...((!member || role !== initial.role) &&
      (builtIn ? { role: builtIn } : { customRoleId: role })),
    ...(externalId !== initial.externalId && { externalId: externalId || null }),
  };
  const custom =
    roles.custom.length === 0 && member?.customRole ? [member.customRole] : roles.custom;
  const options = [
    ...roles.builtIn.map((value) => ({ value, label: humanize(value) })),
    ...custom.map(({ id, name }) => ({ value: id, label: name })),
  ];
  const fields = (
    <>
      <Field label="Name" name="name">
        <Input required maxLength={128} {...bind("name")} />
      </Field>
      {member?.status !== "REMOVED" && (
        <>
          <Field label="Role" name="role">
            <Select options={options} {...bind("role")} />
          </Field>
          <Field
            optional
            label="External id"
            name="externalId"
            hint="Their id in your application, or at your OIDC issuer."
          >
            <Input mono maxLength={256} {...bind("externalId")} />
          </Field>
        </>
      )}
    </>
  );
  return { input, fields };
}

export function AddMemberDialog({ roles, onClose }: Props) {
  const { input, fields } = useMemberForm(roles);
  const [withKey, setWithKey] = useState(true);
  const add = useMutation(SettingsAddMemberDocument, {
    inlineError: true,
    onSuccess({ addMember }) {
      if (!addMember.secret) onClose();
    },
  });
  const secret = add.data?.addMember.secret;
  return (
    <FormDialog
      title={secret ? `${input.name} is added` : "Add a member"}
      action="Add"
      mutation={add}
      onSubmit={() => add.mutate({ input: { ...input, withKey } })}
      onClose={onClose}
      result={
        secret && (
          <>
            <Text>Hand over this key. You have seen it, so they should then replace it.</Text>
            <Secret label="key" value={secret} />
          </>
        )
      }
    >
      {fields}
      <Checkbox
        label="Make their first key"
        hint="They sign in with it. Later, only they or the server’s operator can make one."
        checked={withKey}
        onValue={setWithKey}
      />
    </FormDialog>
  );
}

export function EditMemberDialog({
  member,
  roles,
  onClose,
}: Props & { member: SettingsMemberFragment }) {
  const { input, fields } = useMemberForm(roles, member);
  const update = useMutation(SettingsUpdateMemberDocument, {
    inlineError: true,
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title={`Edit ${member.name}`}
      action="Save"
      mutation={update}
      onSubmit={() => update.mutate({ input: { ...input, memberId: member.id } })}
      onClose={onClose}
    >
      {fields}
      <Copyable value={member.id} label="member id" />
    </FormDialog>
  );
}
