// The workspace's MCP servers and one's own, and the return from authorizing one.

import { Plug, Plus } from "lucide-react";
import { useQuery, useViewer } from "../../data";
import { Card, Empty, Loaded, Section } from "../../ui";
import { DialogButton } from "../parts/actions";
import { CallbackOutcome } from "../parts/CallbackOutcome";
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
      <CallbackOutcome
        name="mcp_callback"
        finish={SettingsFinishMcpAuthorizationDocument}
        failure="It was not authorized."
        success={({ finishMcpAuthorization }) =>
          `${finishMcpAuthorization.server.name} is authorized.`
        }
      />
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
