// The variables of a person, the workspace, an agent or a routine.

import { Plus, Variable as VariableIcon } from "lucide-react";
import { useMutation, useQuery } from "../../data";
import { Callout, Empty, Field, Input, Loaded, RelativeTime, Section, Table } from "../../ui";
import { DeleteItem, DialogButton, EditMenu } from "../parts/actions";
import { useFields } from "../parts/fields";
import { FileButton } from "../parts/FileButton";
import { FormDialog } from "../parts/FormDialog";
import { SecretInput } from "../parts/SecretInput";
import {
  SettingsDeleteVariableDocument,
  SettingsSetVariableDocument,
  SettingsVariablesDocument,
  type SettingsVariablesQuery,
  type SettingsVariablesQueryVariables,
} from "./secrets.generated";

const MAX_VALUE_BYTES = 16_384;

type Variable = SettingsVariablesQuery["variables"][number];

interface Place {
  owner: SettingsVariablesQueryVariables;
  /** What else a change does. */
  warning?: string;
}

export function Variables({
  description,
  canEdit,
  ...place
}: Place & { description: string; canEdit: boolean }) {
  const query = useQuery(SettingsVariablesDocument, place.owner);
  const taken = query.data?.variables.map(({ key }) => key);
  return (
    <Section
      title="Variables"
      description={description}
      actions={
        canEdit && (
          <DialogButton
            icon={<Plus />}
            dialog={(close) => <VariableDialog taken={taken} onClose={close} {...place} />}
          >
            New variable
          </DialogButton>
        )
      }
    >
      <Loaded query={query}>
        {({ variables }) => (
          <Table
            label="Variables"
            rows={variables}
            columns={[
              { header: "Key", cell: ({ key }) => <code>{key}</code> },
              { header: "Last set", cell: ({ updatedAt }) => <RelativeTime value={updatedAt} /> },
              {
                header: "Actions",
                kind: "actions",
                cell: (variable) => canEdit && <VariableMenu variable={variable} {...place} />,
              },
            ]}
            empty={<Empty icon={<VariableIcon />} title="No variables" />}
          />
        )}
      </Loaded>
    </Section>
  );
}

function VariableMenu({ variable, ...place }: Place & { variable: Variable }) {
  const remove = useMutation(SettingsDeleteVariableDocument, { success: "Variable deleted" });
  return (
    <EditMenu
      name={variable.key}
      label="Replace the value"
      dialog={(close) => <VariableDialog variable={variable} onClose={close} {...place} />}
    >
      <DeleteItem
        title={`Delete ${variable.key}?`}
        description={`The next command goes without it. ${place.warning ?? ""}`}
        onDelete={() => remove.mutate({ variableId: variable.id })}
      />
    </EditMenu>
  );
}

function VariableDialog({
  owner,
  warning,
  variable,
  taken,
  onClose,
}: Place & { variable?: Variable; taken?: string[]; onClose: () => void }) {
  const [values, bind] = useFields({ key: variable?.key ?? "", value: "" });
  const save = useMutation(SettingsSetVariableDocument, { inlineError: true, onSuccess: onClose });
  return (
    <FormDialog
      title={variable ? `Replace ${variable.key}` : "New variable"}
      action="Save variable"
      mutation={save}
      onSubmit={() => save.mutate({ input: { ...owner, ...values } })}
      onClose={onClose}
    >
      {warning && <Callout tone="warning">{warning}</Callout>}
      {!variable && (
        <Field
          label="Key"
          name="key"
          hint={
            taken?.includes(values.key)
              ? "This key is taken. Saving replaces its value."
              : "Capitals, digits and _."
          }
        >
          <Input
            required
            mono
            maxLength={100}
            autoComplete="off"
            autoCapitalize="characters"
            placeholder="GITHUB_TOKEN"
            {...bind("key")}
          />
        </Field>
      )}
      <Field label="Value" name="value" hint="If it has several lines, read it from a file.">
        <SecretInput required {...bind("value")} />
      </Field>
      <FileButton
        label="Read from a file"
        maxBytes={MAX_VALUE_BYTES}
        onText={(text) => bind("value").onValue(/\n./.test(text) ? text : text.trim())}
      />
    </FormDialog>
  );
}
