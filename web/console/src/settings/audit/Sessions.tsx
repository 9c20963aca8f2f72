// Everyone's sessions, without their content.

import { MessagesSquare } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useViewer } from "../../data";
import {
  CopyButton,
  Empty,
  formatCost,
  formatNumber,
  humanize,
  Page,
  PagedTable,
  RelativeTime,
  Row,
} from "../../ui";
import { DialogButton } from "../parts/actions";
import { PersonChoice, type Person } from "../parts/fields";
import { Titled } from "../parts/values";
import { SettingsSessionsDocument } from "./audit.generated";
import { Transcript } from "./Transcript";

export function Sessions() {
  const { can } = useViewer();
  const [owner, setOwner] = useState<Person>();
  const query = usePagedQuery(
    SettingsSessionsDocument,
    { memberId: owner?.id },
    ({ sessionSummaries: { nodes, pageInfo } }) => ({
      nodes: nodes.map((row) => ({ ...row, id: row.sessionId })),
      pageInfo,
    }),
  );
  return (
    <Page
      title="Sessions"
      width="narrow"
      description="Everyone’s sessions, without titles or messages. Reading one takes the audit permission, which only a custom role gives."
      actions={
        can("members:read") && (
          <PersonChoice placeholder="Filter by owner" value={owner} onValue={setOwner} />
        )
      }
    >
      <PagedTable
        label="Sessions"
        query={query}
        columns={[
          {
            header: "Owner",
            cell: (row) => (
              <Titled title={row.owner?.name ?? "No person"}>
                {[
                  row.kind === "CHILD" ? "Sub-agent" : humanize(row.kind),
                  (row.agent ?? row.routine)?.name,
                  row.archivedAt && "archived",
                ]
                  .filter(Boolean)
                  .join(" · ")}
              </Titled>
            ),
          },
          { header: "Last active", cell: (row) => <RelativeTime value={row.lastActivityAt} /> },
          {
            header: "Messages",
            kind: "number",
            hideOnPhone: true,
            cell: (row) => formatNumber(row.messageCount),
          },
          {
            header: "Cost",
            kind: "number",
            hideOnPhone: true,
            cell: (row) => formatCost(row.usage.costUsd),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: ({ id }) => (
              <Row gap={1}>
                <CopyButton text={id} label="Copy session id" />
                {can("audit") && (
                  <DialogButton
                    size="sm"
                    dialog={(close) => <Transcript sessionId={id} onClose={close} />}
                  >
                    Read
                  </DialogButton>
                )}
              </Row>
            ),
          },
        ]}
        empty={<Empty icon={<MessagesSquare />} title="No sessions yet" />}
      />
    </Page>
  );
}
