// Who changed a record, and from what to what.

import { usePagedQuery } from "../../data";
import { Empty, humanize, Table } from "../../ui";
import styles from "../records.module.css";
import { Value } from "../Value";
import type { Attribute } from "../values";
import { Byline, Entries } from "./Entries";
import { RecordHistoryDocument, type OpenedRecordFragment } from "./record.generated";

const FACTS: Pick<Attribute, "key" | "name" | "type">[] = [
  { key: "$ownerId", name: "Owner", type: "MEMBER" },
  { key: "$visibility", name: "Visibility", type: "CHOICE" },
  { key: "$externalId", name: "External id", type: "TEXT" },
];

export function History({ record }: { record: OpenedRecordFragment }) {
  const query = usePagedQuery(
    RecordHistoryDocument,
    { id: record.id },
    (data) => data.recordHistory,
  );
  const known = (key: string) =>
    [...record.type.attributes, ...FACTS].find((each) => each.key === key);
  const shown = (key: string, value: unknown) => (
    <div className={styles.read}>
      <Value
        type={known(key)?.type}
        value={key === "$visibility" && typeof value === "string" ? humanize(value) : value}
      />
    </div>
  );
  return (
    <Entries label="History" query={query} empty={<Empty title="No changes yet" />}>
      {({ kind, byAgent, member, definition, createdAt, differences }) => (
        <>
          <Byline
            person={member}
            definition={definition}
            byAgent={byAgent}
            deed={`${kind.toLowerCase()} it`}
            time={createdAt}
          />
          <div className={styles.differences}>
            <Table
              label="Changes"
              rows={differences}
              columns={[
                {
                  header: "Attribute",
                  cell: ({ attribute }) => known(attribute)?.name ?? attribute,
                },
                { header: "Before", cell: (each) => shown(each.attribute, each.old) },
                { header: "After", cell: (each) => shown(each.attribute, each.new) },
              ]}
            />
          </div>
        </>
      )}
    </Entries>
  );
}
