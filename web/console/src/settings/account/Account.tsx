// The viewer's own settings. A workspace key has only its identity.

import { useViewer } from "../../data";
import { Card, Facts, humanize, Page } from "../../ui";
import { Copyable } from "../parts/values";
import { ChatModel } from "./ChatModel";
import { Notifications } from "./Notifications";
import { OwnUsage } from "./OwnUsage";

export function Account() {
  const { member, workspace, can } = useViewer();
  return (
    <Page title="Account" description="These settings are yours alone." width="narrow">
      <Card title={member?.name ?? "A workspace key"}>
        <Facts
          items={{
            Workspace: workspace.name,
            Role: member && humanize(member.role),
            "Member id": member && <Copyable value={member.id} label="member id" />,
          }}
        />
      </Card>
      {can("chat") && <ChatModel />}
      {member && <OwnUsage memberId={member.id} />}
      {member && <Notifications />}
    </Page>
  );
}
