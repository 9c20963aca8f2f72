// The workspace itself: its name, its policies and its end.

import { useState } from "react";
import { useMutation, useViewer } from "../../data";
import { signOut } from "../../shell/credential";
import { Button, Card, Facts, Field, Form, Input, Page, Row } from "../../ui";
import { DialogButton } from "../parts/actions";
import { FormDialog } from "../parts/FormDialog";
import { Copyable } from "../parts/values";
import { Issuer } from "./Issuer";
import { Retention } from "./Retention";
import {
  SettingsDeleteWorkspaceDocument,
  SettingsRenameWorkspaceDocument,
} from "./workspace.generated";

export function Workspace() {
  const { workspace } = useViewer();
  return (
    <Page
      title="General"
      description="These settings hold for everyone in the workspace."
      width="narrow"
    >
      <Card title="Workspace">
        <Rename saved={workspace.name} />
        <Facts
          items={{
            Id: <Copyable value={workspace.id} label="workspace id" />,
          }}
        />
      </Card>

      <Retention />
      <Issuer />
      <Card
        title="Delete the workspace"
        description="Every member, session, agent and routine is erased, with the usage and the audit log."
        actions={
          <DialogButton
            variant="danger"
            dialog={(close) => <Deletion name={workspace.name} onClose={close} />}
          >
            Delete workspace
          </DialogButton>
        }
      />
    </Page>
  );
}

function Rename({ saved }: { saved: string }) {
  const [name, setName] = useState(saved);
  const rename = useMutation(SettingsRenameWorkspaceDocument, {
    inlineError: true,
    success: "Workspace renamed",
  });
  return (
    <Form error={rename.error} onSubmit={() => rename.mutate({ name })}>
      <Field label="Name" name="name">
        <Row>
          <Input required value={name} onValue={setName} />
          <Button type="submit" loading={rename.isPending}>
            Rename
          </Button>
        </Row>
      </Field>
    </Form>
  );
}

function Deletion({ name, onClose }: { name: string; onClose: () => void }) {
  const [confirmName, setConfirmName] = useState("");
  const remove = useMutation(SettingsDeleteWorkspaceDocument, {
    inlineError: true,
    refresh: [],
    onSuccess: signOut,
  });
  return (
    <FormDialog
      danger
      title={`Delete ${name}?`}
      description="All its keys, triggers and webhooks stop at once. This cannot be undone."
      action="Delete for good"
      disabled={confirmName !== name}
      mutation={remove}
      onSubmit={() => remove.mutate({ confirmName })}
      onClose={onClose}
    >
      <Field label={`Type “${name}” to confirm`} name="confirmName">
        <Input autoComplete="off" value={confirmName} onValue={setConfirmName} />
      </Field>
    </FormDialog>
  );
}
