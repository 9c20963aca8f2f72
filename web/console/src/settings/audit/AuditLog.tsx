// Who used a sensitive right, and on what.

import { ScrollText } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useViewer } from "../../data";
import { Empty, formatDateTime, Page, PagedTable, Row, SearchInput, useDebounced } from "../../ui";
import { DialogButton } from "../parts/actions";
import { PersonChoice, type Person } from "../parts/fields";
import { Titled } from "../parts/values";
import { SettingsAuditLogDocument } from "./audit.generated";
import { Transcript } from "./Transcript";

function describe(detail: unknown): string {
  return Object.entries(detail ?? {})
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" · ");
}

export function AuditLog() {
  const { can } = useViewer();
  const [search, setSearch] = useState("");
  const [actor, setActor] = useState<Person>();
  const sought = useDebounced(search.trim());
  // An action has a dot in its name, and an id never does.
  const filter = {
    actorId: actor?.id,
    ...(sought && (sought.includes(".") ? { action: sought } : { targetId: sought })),
  };
  const query = usePagedQuery(SettingsAuditLogDocument, { filter }, (data) => data.auditLog, {
    keepPrevious: true,
  });
  return (
    <Page
      title="Audit log"
      width="narrow"
      description="Who used a sensitive right, and on what. Entries cannot be changed."
      actions={
        <DialogButton dialog={(close) => <Transcript onClose={close} />}>
          Read a transcript
        </DialogButton>
      }
    >
      <Row between wrap>
        <SearchInput label="Action or target id" value={search} onValue={setSearch} />
        {can("members:read") && (
          <PersonChoice placeholder="Filter by actor" value={actor} onValue={setActor} />
        )}
      </Row>
      <PagedTable
        label="Audit log"
        query={query}
        columns={[
          {
            header: "Who",
            cell: (entry) => (
              <Titled title={entry.actor?.name ?? entry.credentialId ?? "The operator"}>
                <time dateTime={entry.createdAt}>{formatDateTime(entry.createdAt)}</time>
              </Titled>
            ),
          },
          {
            header: "Action",
            cell: (entry) => (
              <Titled title={<code>{entry.action}</code>}>{describe(entry.detail)}</Titled>
            ),
          },
          { header: "Target", cell: (entry) => <code>{entry.targetId}</code> },
        ]}
        empty={
          <Empty icon={<ScrollText />} title="No entries">
            A search takes a whole action, such as transcript.read, or a whole id.
          </Empty>
        }
      />
    </Page>
  );
}
