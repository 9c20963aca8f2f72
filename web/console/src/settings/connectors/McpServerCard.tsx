// One MCP server: how it stands, its tools, and what its managers can do with it.

import { KeyRound, RefreshCw, Unplug } from "lucide-react";
import { useMutation } from "../../data";
import {
  Badge,
  Button,
  Callout,
  Card,
  Facts,
  humanize,
  IconButton,
  MenuItem,
  plural,
  RelativeTime,
  Select,
  Table,
} from "../../ui";
import { Disclosure } from "../../ui/Disclosure";
import { DeleteItem, EditMenu } from "../parts/actions";
import { LeftOut, RiskBadge } from "../parts/tools";
import { Copyable, Titled } from "../parts/values";
import styles from "./connectors.module.css";
import type { Server } from "./credentials";
import { EditServerDialog } from "./McpDialogs";
import {
  SettingsAuthorizeMcpServerDocument,
  SettingsDeleteMcpServerDocument,
  SettingsDisconnectMcpServerDocument,
  SettingsReconnectMcpServerDocument,
  SettingsRefreshMcpServerDocument,
  SettingsUpdateMcpServerDocument,
} from "./mcp.generated";

const TONES = {
  READY: "success",
  BROKEN: "danger",
  NEEDS_AUTHORIZATION: "warning",
  DISCONNECTED: "neutral",
} as const;
const RISKS = ["READ", "WRITE", "DESTRUCTIVE"] as const;

export function McpServerCard({ server }: { server: Server }) {
  const { status, problem, connection, listedAt, canManage } = server;
  const credentials = {
    NONE: "None",
    HEADERS: connection?.headerNames.join(", ") ?? "Headers",
    OAUTH: "OAuth",
  };
  return (
    <Card
      title={server.name}
      description={server.description}
      actions={
        <>
          <Badge dot tone={TONES[status]}>
            {humanize(status)}
          </Badge>
          {canManage && <Controls server={server} />}
        </>
      }
    >
      {problem && (
        <Callout
          tone={status === "DISCONNECTED" ? "neutral" : "warning"}
          action={canManage && <Remedy server={server} />}
        >
          {problem}
        </Callout>
      )}
      <Facts
        items={{
          For: server.shared ? "The workspace" : "You alone",
          Address: server.stdio
            ? "A command on the server"
            : connection?.url && <Copyable label="address" value={connection.url} />,
          Credentials: !server.stdio && credentials[server.credential],
          "Redirect URI": connection?.oauthRedirectUri && (
            <Copyable label="redirect URI" value={connection.oauthRedirectUri} />
          ),
          "Tools listed": listedAt ? <RelativeTime value={listedAt} /> : "Never",
        }}
      />
      {server.tools.length > 0 && <Tools server={server} />}
      <LeftOut tools={server.leftOut} />
    </Card>
  );
}

function useAuthorize() {
  return useMutation(SettingsAuthorizeMcpServerDocument, {
    refresh: [],
    onSuccess: ({ authorizeMcpServer }) => location.assign(authorizeMcpServer.authorizationUrl),
  });
}

function Remedy({ server: { id: serverId, status } }: { server: Server }) {
  const authorize = useAuthorize();
  const reconnect = useMutation(SettingsReconnectMcpServerDocument);
  if (status !== "NEEDS_AUTHORIZATION" && status !== "DISCONNECTED") return null;
  const remedy = status === "DISCONNECTED" ? reconnect : authorize;
  return (
    <Button size="sm" loading={remedy.isPending} onClick={() => remedy.mutate({ serverId })}>
      {status === "DISCONNECTED" ? "Reconnect" : "Authorize"}
    </Button>
  );
}

function Controls({ server }: { server: Server }) {
  const { id: serverId, name, status, credential } = server;
  const authorize = useAuthorize();
  const refresh = useMutation(SettingsRefreshMcpServerDocument);
  const disconnect = useMutation(SettingsDisconnectMcpServerDocument);
  const remove = useMutation(SettingsDeleteMcpServerDocument, { success: "Server deleted" });
  const connected = status === "READY" || status === "BROKEN";
  return (
    <>
      {connected && (
        <IconButton
          size="sm"
          label={`Refresh ${name}`}
          icon={<RefreshCw />}
          loading={refresh.isPending}
          onClick={() => refresh.mutate({ serverId })}
        />
      )}
      <EditMenu
        name={name}
        dialog={(close) => <EditServerDialog server={server} onClose={close} />}
      >
        {connected && credential === "OAUTH" && (
          <MenuItem icon={<KeyRound />} onSelect={() => authorize.mutate({ serverId })}>
            Authorize again
          </MenuItem>
        )}
        {status !== "DISCONNECTED" && (
          <MenuItem icon={<Unplug />} onSelect={() => disconnect.mutate({ serverId })}>
            Disconnect
          </MenuItem>
        )}
        <DeleteItem
          title={`Delete ${name}?`}
          description="Its credentials are deleted, and every agent and routine loses its tools."
          onDelete={() => remove.mutate({ serverId })}
        />
      </EditMenu>
    </>
  );
}

function Tools({ server: { id, name, tools, canManage } }: { server: Server }) {
  return (
    <Disclosure summary={plural(tools.length, "tool")}>
      <Table
        label={`Tools of ${name}`}
        rows={tools}
        columns={[
          {
            header: "Tool",
            cell: ({ name, description }) => (
              <Titled title={name}>
                <span className={styles.description} title={description}>
                  {description}
                </span>
              </Titled>
            ),
          },
          {
            header: "Risk",
            cell: (tool) =>
              canManage ? <RiskSelect serverId={id} tool={tool} /> : <RiskBadge risk={tool.risk} />,
          },
        ]}
      />
    </Disclosure>
  );
}

function RiskSelect({ serverId, tool }: { serverId: string; tool: Server["tools"][number] }) {
  const update = useMutation(SettingsUpdateMcpServerDocument);
  const { name, risk, statedRisk } = tool;
  return (
    <Select
      className={styles.risk}
      aria-label={`Risk of ${name}`}
      value={risk}
      options={RISKS.map((value) => ({
        value,
        label: humanize(value) + (value === statedRisk ? " (stated)" : ""),
      }))}
      onValue={(chosen) =>
        update.mutate({
          input: { serverId, risks: [{ tool: name, risk: chosen === statedRisk ? null : chosen }] },
        })
      }
    />
  );
}
