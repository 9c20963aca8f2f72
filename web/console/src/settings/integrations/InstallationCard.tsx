// One installed app: how it stands, and what those who manage connectors can do with it.

import { KeyRound, Unplug } from "lucide-react";
import { useMutation, useViewer } from "../../data";
import { Badge, Button, Callout, Card, Facts, humanize, MenuItem, RelativeTime } from "../../ui";
import { DeleteItem, EditMenu } from "../parts/actions";
import { Copyable } from "../parts/values";
import {
  DeleteInstallationDocument,
  DisconnectInstallationDocument,
  ReconnectInstallationDocument,
} from "./integrations.generated";
import { OwnAccount } from "./OwnAccount";
import type { Installation, Service } from "./service";

const TONES = { CONNECTED: "success", BROKEN: "danger", DISCONNECTED: "neutral" } as const;

interface Props {
  service: Service;
  installation: Installation;
}

export function InstallationCard({ service, installation }: Props) {
  const { id: installationId, name, status, problem, lastEventAt, eventsUrl } = installation;
  const manages = useViewer().can("connectors:manage");
  const reconnect = useMutation(ReconnectInstallationDocument);
  return (
    <Card
      title={name}
      actions={
        <>
          <Badge dot tone={TONES[status]}>
            {humanize(status)}
          </Badge>
          {manages && <Controls {...{ service, installation }} />}
        </>
      }
    >
      {problem && (
        <Callout
          tone={status === "BROKEN" ? "warning" : "neutral"}
          action={
            manages && (
              <Button
                size="sm"
                loading={reconnect.isPending}
                onClick={() => reconnect.mutate({ installationId })}
              >
                Reconnect
              </Button>
            )
          }
        >
          {problem}
          {manages && status === "BROKEN" && " Its menu can replace the credentials."}
        </Callout>
      )}
      <Facts
        items={{
          "Last event": lastEventAt ? <RelativeTime value={lastEventAt} /> : "None yet",
          ...(manages && {
            "Events URL": <Copyable label="events URL" value={eventsUrl} />,
            "Callback URL": <Copyable label="callback URL" value={`${eventsUrl}/callback`} />,
            ...service.facts?.(installation),
          }),
        }}
      />
      <OwnAccount {...{ service, installation }} />
    </Card>
  );
}

function Controls({ service, installation }: Props) {
  const { id: installationId, name, status } = installation;
  const disconnect = useMutation(DisconnectInstallationDocument);
  const remove = useMutation(DeleteInstallationDocument, { success: "Installation deleted" });
  return (
    <EditMenu
      name={name}
      label="Replace the credentials"
      icon={<KeyRound />}
      dialog={(close) => <service.SetUp installation={installation} onClose={close} />}
    >
      {status !== "DISCONNECTED" && (
        <MenuItem icon={<Unplug />} onSelect={() => disconnect.mutate({ installationId })}>
          Disconnect
        </MenuItem>
      )}
      <DeleteItem
        title={`Delete ${name}?`}
        description={`Its triggers, grants and linked accounts are deleted too. The app stays in ${service.name} until you remove it there.`}
        onDelete={() => remove.mutate({ installationId })}
      />
    </EditMenu>
  );
}
