// Personal and workspace keys.

import { Plus } from "lucide-react";
import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../../data";
import { Field, Input, Loaded, Page, Secret, Section } from "../../ui";
import { DialogButton } from "../parts/actions";
import { FormDialog } from "../parts/FormDialog";
import { SettingsCreateKeyDocument, SettingsKeysDocument } from "./keys.generated";
import { KeyTable } from "./KeyTable";
import { TestToken } from "./TestToken";

export function Keys() {
  const { can } = useViewer();
  return (
    <Page
      title="API keys"
      width="narrow"
      description={
        <>
          Send one as <code>Authorization: Bearer …</code>. It lasts until it is revoked.
        </>
      }
    >
      {can("keys:personal") && (
        <KeyGroup kind="personal" description="They act as you, with all your rights." />
      )}
      {can("keys:workspace") && (
        <KeyGroup
          kind="workspace"
          description="For your backend. They act for no person, and outlive their maker."
        />
      )}
      {can("tokens:mint") && <TestToken />}
    </Page>
  );
}

type Kind = "personal" | "workspace";

function KeyGroup({ kind, description }: { kind: Kind; description: string }) {
  const query = useQuery(SettingsKeysDocument, {});
  const forWorkspace = kind === "workspace";
  const title = forWorkspace ? "Workspace keys" : "Personal keys";
  return (
    <Section
      title={title}
      description={description}
      actions={
        <DialogButton icon={<Plus />} dialog={(close) => <NewKey kind={kind} onClose={close} />}>
          New {kind} key
        </DialogButton>
      }
    >
      <Loaded query={query}>
        {({ apiKeys }) => (
          <KeyTable
            label={title}
            keys={apiKeys.filter((key) => key.forWorkspace === forWorkspace)}
          />
        )}
      </Loaded>
    </Section>
  );
}

function NewKey({ kind, onClose }: { kind: Kind; onClose: () => void }) {
  const [name, setName] = useState("");
  const create = useMutation(SettingsCreateKeyDocument, { inlineError: true });
  return (
    <FormDialog
      title={`New ${kind} key`}
      action="Make key"
      mutation={create}
      onSubmit={() => create.mutate({ input: { name, forWorkspace: kind === "workspace" } })}
      onClose={onClose}
      result={create.data && <Secret label="key" value={create.data.createApiKey.secret} />}
    >
      <Field label="Name" name="name" hint="Say where it will be used.">
        <Input required value={name} onValue={setName} />
      </Field>
    </FormDialog>
  );
}
