// Adds an MCP server, from the operator's catalogue or by its address, and edits one.

import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../../data";
import { Checkbox, Field, Input, Select, Switch, Textarea } from "../../ui";
import { useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { blankCredentials, CredentialFields, credentialsInput, type Server } from "./credentials";
import {
  SettingsAddMcpServerDocument,
  SettingsMcpCatalogDocument,
  SettingsUpdateMcpServerDocument,
} from "./mcp.generated";

function useServerFields(server?: Server) {
  return useFields({
    name: server?.name ?? "",
    description: server?.description ?? "",
    url: server?.connection?.url ?? "",
    timeout: String(server?.timeoutSeconds ?? 30),
    credentials: blankCredentials(server?.credential ?? "NONE", server?.connection),
  });
}

function Basics({ bind, stdio }: { bind: ReturnType<typeof useServerFields>[1]; stdio?: boolean }) {
  return (
    <>
      <Field label="Name" name="name">
        <Input required maxLength={100} autoComplete="off" {...bind("name")} />
      </Field>
      {!stdio && (
        <Field label="URL" name="url">
          <Input
            required
            type="url"
            autoComplete="off"
            placeholder="https://wiki.example.com/mcp"
            {...bind("url")}
          />
        </Field>
      )}
      <Field label="Description" name="description" optional hint="The model reads this.">
        <Textarea rows={1} maxLength={500} {...bind("description")} />
      </Field>
    </>
  );
}

export function AddServerDialog({ onClose }: { onClose: () => void }) {
  const { can, member } = useViewer();
  const catalog = useQuery(SettingsMcpCatalogDocument, {}).data?.mcpCatalog ?? [];
  const [{ name, description, url, credentials }, bind] = useServerFields();
  const [catalogId, setCatalogId] = useState("");
  const [wantsShared, setShared] = useState(false);
  const add = useMutation(SettingsAddMcpServerDocument, { inlineError: true, onSuccess: onClose });
  const entry = catalog.find((each) => each.catalogId === catalogId);
  const mustShare = Boolean(entry?.stdio) || member === null || !can("connectors:add");
  const shared = mustShare || wantsShared;

  function choose(id: string) {
    const chosen = catalog.find((each) => each.catalogId === id);
    setCatalogId(id);
    // What was typed for one server must not be sent to another.
    bind("credentials").onValue(blankCredentials(chosen?.credential ?? "NONE", chosen));
  }
  const source = entry ? { catalogId } : { name, description, url };
  return (
    <FormDialog
      title="Add an MCP server"
      action="Add"
      mutation={add}
      onSubmit={() =>
        add.mutate({ input: { ...source, ...credentialsInput(credentials), shared } })
      }
      onClose={onClose}
    >
      {catalog.length > 0 && (
        <Field label="Server" name="catalogId" hint={entry?.description}>
          <Select
            value={catalogId}
            onValue={choose}
            options={[
              { value: "", label: "Any, by its URL" },
              ...catalog.map(({ catalogId: value, name: label }) => ({ value, label })),
            ]}
          />
        </Field>
      )}
      {!entry && <Basics bind={bind} />}
      <CredentialFields fixed={entry !== undefined} {...bind("credentials")} />
      {can("connectors:manage") && (
        <Switch
          label="Share it with the workspace"
          hint={
            shared
              ? "Any agent can be granted it, and everyone acts with these credentials."
              : "Only your general chats and your private agents and routines can use it."
          }
          checked={shared}
          disabled={mustShare}
          onValue={setShared}
        />
      )}
    </FormDialog>
  );
}

export function EditServerDialog({ server, onClose }: { server: Server; onClose: () => void }) {
  const [{ url, timeout, credentials, ...words }, bind] = useServerFields(server);
  const [replacing, setReplacing] = useState(false);
  const update = useMutation(SettingsUpdateMcpServerDocument, {
    inlineError: true,
    onSuccess: onClose,
  });
  const input = {
    serverId: server.id,
    ...words,
    timeoutSeconds: Number(timeout),
    ...(!server.stdio && url !== server.connection?.url && { url }),
    ...(replacing && credentialsInput(credentials)),
  };
  return (
    <FormDialog
      title={`Edit ${server.name}`}
      action="Save"
      mutation={update}
      onSubmit={() => update.mutate({ input })}
      onClose={onClose}
    >
      <Basics bind={bind} stdio={server.stdio} />
      <Field label="Seconds that a call may take" name="timeoutSeconds">
        <Input required type="number" min={1} max={600} {...bind("timeout")} />
      </Field>
      {!server.stdio && (
        <Checkbox
          label="Replace its credentials"
          hint="Needed if the URL moves to another host."
          checked={replacing}
          onValue={setReplacing}
        />
      )}
      {replacing && <CredentialFields {...bind("credentials")} />}
    </FormDialog>
  );
}
