// Ways to name a record, wherever one is mentioned.

import { Box } from "lucide-react";
import { Link } from "wouter";
import { useQuery } from "../data";
import { Text } from "../ui";
import { recordPath, recordTitle, type NamedRecord } from "./names";
import { RecordsNamedDocument } from "./records.generated";
import styles from "./records.module.css";

/** A chip that opens the record's page. */
export function RecordLink({ record }: { record: NamedRecord }) {
  return (
    <Link href={recordPath(record.id)} className={styles.chip}>
      <Box />
      <Text truncate>{recordTitle(record)}</Text>
    </Link>
  );
}

/** The record or the person that an id stands for. `plain` is for within a button. */
export function Named({ id, plain }: { id: string; plain?: boolean }) {
  const { data, isPending } = useQuery(RecordsNamedDocument, { id }, { staleTime: 60_000 });
  const node = data?.node;
  if (node?.__typename === "Member") return node.name;
  if (node?.__typename === "Record")
    return plain ? recordTitle(node) : <RecordLink record={node} />;
  const unknown = id.startsWith("mem_") ? "A member" : "Deleted, or not shared with you";
  return <Text muted>{isPending ? "…" : unknown}</Text>;
}
