// The tools that the host application's backend runs.

import { Pencil, Plus, RefreshCw, Wrench } from "lucide-react";
import { useState } from "react";
import { useMutation, useQuery } from "../../data";
import { Card, Empty, Facts, Loaded, MenuItem, Page } from "../../ui";
import { DeleteItem, DialogButton, RowMenu, useAskFirst } from "../parts/actions";
import { RiskBadge } from "../parts/tools";
import { Copyable, SigningSecret } from "../parts/values";
import { HostToolDialog, type HostTool } from "./HostToolDialog";
import {
  SettingsDeleteHostToolDocument,
  SettingsHostToolsDocument,
  SettingsUpdateHostToolDocument,
} from "./tools.generated";

export function HostTools() {
  const query = useQuery(SettingsHostToolsDocument, {});
  return (
    <Page
      title="Host tools"
      width="narrow"
      description="Agents call your backend through these, with signed requests."
      actions={
        <DialogButton
          variant="primary"
          icon={<Plus />}
          dialog={(close) => <HostToolDialog onClose={close} />}
        >
          New tool
        </DialogButton>
      }
    >
      <Loaded query={query}>
        {({ hostTools }) =>
          hostTools.length === 0 ? (
            <Card>
              <Empty icon={<Wrench />} title="No host tools yet">
                Give an address and say what it does. Agents that hold the host group can then call
                it.
              </Empty>
            </Card>
          ) : (
            hostTools.map((tool) => <ToolCard key={tool.id} tool={tool} />)
          )
        }
      </Loaded>
    </Page>
  );
}

function ToolCard({ tool }: { tool: HostTool }) {
  const { id: hostToolId, name } = tool;
  const [editing, setEditing] = useState(false);
  const askFirst = useAskFirst();
  const update = useMutation(SettingsUpdateHostToolDocument, { success: "Secret replaced" });
  const remove = useMutation(SettingsDeleteHostToolDocument, { success: "Tool deleted" });
  const rotate = () =>
    askFirst(
      {
        title: `Replace the secret of ${name}?`,
        description: "Your backend will refuse this tool’s calls until it has the new one.",
        action: "Replace",
      },
      () => update.mutate({ input: { hostToolId, rotateSecret: true } }),
    );
  return (
    <Card
      title={name}
      description={tool.description}
      actions={
        <>
          <RiskBadge risk={tool.risk} />
          <RowMenu name={name}>
            <MenuItem icon={<Pencil />} onSelect={() => setEditing(true)}>
              Edit
            </MenuItem>
            <MenuItem icon={<RefreshCw />} onSelect={rotate}>
              Replace secret
            </MenuItem>
            <DeleteItem
              title={`Delete ${name}?`}
              description="Every session loses it from its next call."
              onDelete={() => remove.mutate({ hostToolId })}
            />
          </RowMenu>
        </>
      }
    >
      <Facts
        items={{
          URL: <Copyable label="URL" value={tool.url} />,
          Id: <Copyable label="tool id" value={hostToolId} />,
          Secret: <SigningSecret value={tool.signingSecret} />,
        }}
      />
      {editing && <HostToolDialog tool={tool} onClose={() => setEditing(false)} />}
    </Card>
  );
}
