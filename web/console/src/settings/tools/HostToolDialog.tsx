// Registers or edits a host tool.

import { useState } from "react";
import { useMutation } from "../../data";
import { Field, Grid, Input, Select, Textarea, type Option } from "../../ui";
import { useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import {
  SettingsCreateHostToolDocument,
  SettingsUpdateHostToolDocument,
  type SettingsHostToolsQuery,
} from "./tools.generated";

export type HostTool = SettingsHostToolsQuery["hostTools"][number];

const RISKS: Option<HostTool["risk"]>[] = [
  { value: "READ", label: "Read: runs without asking" },
  { value: "WRITE", label: "Write: asks by default" },
  { value: "DESTRUCTIVE", label: "Destructive: always asks" },
];
const NO_ARGUMENTS = { type: "object", properties: {} };

export function HostToolDialog({ tool, onClose }: { tool?: HostTool; onClose: () => void }) {
  const [{ name, schema, timeout, ...rest }, bind] = useFields({
    name: tool?.name ?? "",
    description: tool?.description ?? "",
    url: tool?.url ?? "",
    risk: tool?.risk ?? "WRITE",
    timeout: String(tool?.timeoutSeconds ?? 30),
    schema: JSON.stringify(tool?.inputSchema ?? NO_ARGUMENTS, null, 2),
  });
  const [malformed, setMalformed] = useState<string>();
  const options = { inlineError: true, onSuccess: onClose };
  const create = useMutation(SettingsCreateHostToolDocument, options);
  const update = useMutation(SettingsUpdateHostToolDocument, options);

  function submit() {
    let inputSchema: unknown;
    try {
      inputSchema = JSON.parse(schema);
    } catch (error) {
      return setMalformed(`This is not JSON. ${error instanceof Error ? error.message : ""}`);
    }
    setMalformed(undefined);
    const input = { ...rest, inputSchema, timeoutSeconds: Number(timeout) };
    if (tool) update.mutate({ input: { ...input, hostToolId: tool.id } });
    else create.mutate({ input: { ...input, name } });
  }
  return (
    <FormDialog
      size="lg"
      title={tool ? `Edit ${tool.name}` : "New host tool"}
      action="Save tool"
      mutation={tool ? update : create}
      onSubmit={submit}
      onClose={onClose}
    >
      {!tool && (
        <Field label="Name" name="name" hint="Letters, digits, _ and -. It cannot be changed.">
          <Input required mono maxLength={64} placeholder="list_notes" {...bind("name")} />
        </Field>
      )}
      <Field label="Description" name="description" hint="The model chooses the tool by this.">
        <Textarea required rows={2} {...bind("description")} />
      </Field>
      <Field label="URL" name="url">
        <Input
          required
          type="url"
          placeholder="https://app.example.com/tools/list_notes"
          {...bind("url")}
        />
      </Field>
      <Grid min={240}>
        <Field label="Risk" name="risk">
          <Select options={RISKS} {...bind("risk")} />
        </Field>
        <Field label="Timeout in seconds" name="timeoutSeconds">
          <Input required type="number" min={1} max={600} {...bind("timeout")} />
        </Field>
      </Grid>
      <Field
        label="Input schema"
        name="inputSchema"
        error={malformed}
        hint="A JSON Schema of type object."
      >
        <Textarea required mono rows={5} spellCheck={false} {...bind("schema")} />
      </Field>
    </FormDialog>
  );
}
