// The workspace's MCP servers and one's own, and the return from authorizing one.

import { Plug, Plus } from "lucide-react";
import { useEffect } from "react";
import { useMutation, useQuery, useViewer } from "../../data";
import { Callout, Card, Empty, Loaded, Section } from "../../ui";
import { DialogButton } from "../parts/actions";
import { AddServerDialog } from "./McpDialogs";
import { McpServerCard } from "./McpServerCard";
import {
  SettingsFinishMcpAuthorizationDocument,
  SettingsMcpServersDocument,
} from "./mcp.generated";

export function McpServers() {
  const { can } = useViewer();
  const query = useQuery(SettingsMcpServersDocument, {});
  return (
    <Section
      title="MCP servers"
      actions={
        (can("connectors:add") || can("connectors:manage")) && (
          <DialogButton icon={<Plus />} dialog={(close) => <AddServerDialog onClose={close} />}>
            Add a server
          </DialogButton>
        )
      }
    >
      <AuthorizationOutcome />
      <Loaded query={query}>
        {({ mcpServers }) =>
          mcpServers.length === 0 ? (
            <Card>
              <Empty icon={<Plug />} title="No MCP servers yet">
                A server that speaks the Model Context Protocol gives agents its tools.
              </Empty>
            </Card>
          ) : (
            mcpServers.map((server) => <McpServerCard key={server.id} server={server} />)
          )
        }
      </Loaded>
    </Section>
  );
}

/** The fragment holds a code that works once, so it leaves the address before it is sent. */
function AuthorizationOutcome() {
  const { mutate, data, error, isPending } = useMutation(SettingsFinishMcpAuthorizationDocument, {
    inlineError: true,
  });
  useEffect(() => {
    const callback = new URLSearchParams(location.hash.slice(1)).get("mcp_callback");
    if (callback === null) return;
    history.replaceState(null, "", location.pathname);
    mutate({ callback });
  }, [mutate]);
  if (isPending) return <Callout>Finishing the authorization…</Callout>;
  if (error) return <Callout tone="danger">It was not authorized. {error.message}</Callout>;
  const name = data?.finishMcpAuthorization.server.name;
  return name && <Callout tone="success">{name} is authorized.</Callout>;
}
