// The other services that agents can use, with a section for each kind.

import { Page } from "../../ui";
import { BrokenIntegrations } from "../integrations/BrokenIntegrations";
import { McpServers } from "./McpServers";

export default function Connectors() {
  return (
    <Page
      title="Connectors"
      width="narrow"
      description="Other services’ tools. An agent or routine gets them under Tools, on its own page."
    >
      <BrokenIntegrations />
      <McpServers />
    </Page>
  );
}
