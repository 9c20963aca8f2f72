// One's own variables and logins, and the workspace's.

import { useState } from "react";
import { useViewer } from "../../data";
import { Page, Stack, Tabs } from "../../ui";
import { Logins } from "./Logins";
import { Variables } from "./Variables";

const PERSONAL = {
  value: "PERSONAL",
  label: "Yours",
  variables: "For your general chats, and the agents and routines that have your consent.",
  logins: "They reach whatever your variables reach.",
} as const;
const WORKSPACE = {
  value: "WORKSPACE",
  label: "The workspace’s",
  variables: "For agents and routines that are granted Variables among their tools.",
  logins: "For general chats, and the agents and routines that are granted one.",
} as const;

export default function Secrets() {
  const { can, member } = useViewer();
  const hasOwn = member !== null && can("secrets:personal");
  const [chosen, choose] = useState<"PERSONAL" | "WORKSPACE">(hasOwn ? "PERSONAL" : "WORKSPACE");
  const { value: scope, variables, logins } = chosen === "PERSONAL" ? PERSONAL : WORKSPACE;
  const canEdit = scope === "PERSONAL" || can("secrets:write");
  const lists = (
    <Stack key={scope} gap={6}>
      <Variables owner={{ scope }} description={variables} canEdit={canEdit} />
      <Logins scope={scope} description={logins} canEdit={canEdit} />
    </Stack>
  );
  return (
    <Page
      title="Secrets"
      width="narrow"
      description="Credentials for agents’ commands. They are never shown again, but whoever instructs an agent can make it reveal those that it uses."
    >
      {hasOwn && (can("secrets:read") || can("secrets:write")) ? (
        <Tabs label="Whose" options={[PERSONAL, WORKSPACE]} value={scope} onValue={choose}>
          {lists}
        </Tabs>
      ) : (
        lists
      )}
    </Page>
  );
}
