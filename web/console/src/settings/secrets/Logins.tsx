// The logins of a person or of the workspace.

import { Globe, Plus } from "lucide-react";
import { useMutation, useQuery } from "../../data";
import { Empty, Loaded, Section, Stack, Table, Text } from "../../ui";
import { DeleteItem, DialogButton, EditMenu } from "../parts/actions";
import { Titled } from "../parts/values";
import { LoginDialog, type Login } from "./LoginDialog";
import { SettingsDeleteLoginDocument, SettingsLoginsDocument } from "./secrets.generated";

interface Props {
  scope: Login["scope"];
  description: string;
  canEdit: boolean;
}

export function Logins({ scope, description, canEdit }: Props) {
  const query = useQuery(SettingsLoginsDocument, {});
  return (
    <Section
      title="Logins"
      description={description}
      actions={
        canEdit && (
          <DialogButton
            icon={<Plus />}
            dialog={(close) => <LoginDialog scope={scope} onClose={close} />}
          >
            New login
          </DialogButton>
        )
      }
    >
      <Loaded query={query}>
        {({ logins }) => (
          <Table
            label="Logins"
            rows={logins.filter((login) => login.scope === scope)}
            columns={[
              {
                header: "Login",
                cell: ({ name, username, origins }) => (
                  <Titled title={name}>
                    {username} at {origins.join(", ")}
                  </Titled>
                ),
              },
              { header: "In commands", hideOnPhone: true, cell: exposure },
              {
                header: "Actions",
                kind: "actions",
                cell: (login) => canEdit && <LoginMenu login={login} />,
              },
            ]}
            empty={<Empty icon={<Globe />} title="No logins" />}
          />
        )}
      </Loaded>
    </Section>
  );
}

function exposure({ exposeToSandbox, variableNames }: Login) {
  if (!exposeToSandbox) return <Text muted>Not given</Text>;
  return (
    <Stack gap={1}>
      {variableNames.map((name) => (
        <code key={name}>{name}</code>
      ))}
    </Stack>
  );
}

function LoginMenu({ login }: { login: Login }) {
  const remove = useMutation(SettingsDeleteLoginDocument, { success: "Login deleted" });
  return (
    <EditMenu
      name={login.name}
      dialog={(close) => <LoginDialog scope={login.scope} login={login} onClose={close} />}
    >
      <DeleteItem
        title={`Delete ${login.name}?`}
        description="Every agent and routine loses it."
        onDelete={() => remove.mutate({ loginId: login.id })}
      />
    </EditMenu>
  );
}
