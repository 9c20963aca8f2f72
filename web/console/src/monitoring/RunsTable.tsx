// A live, paged list of runs, each of which opens into its details.

import { History } from "lucide-react";
import { useState, type ReactNode } from "react";
import { usePagedQuery } from "../data";
import {
  Empty,
  formatCost,
  humanize,
  PagedTable,
  RelativeTime,
  Row,
  Text,
  type Column,
} from "../ui";
import { useReloadOnRuns } from "./live";
import { RunDialog } from "./RunDialog";
import { runDuration, RunStatusBadge } from "./runs";
import { MonitoredRunsDocument, type RunFilter, type RunRowFragment } from "./runs.generated";
import styles from "./RunsTable.module.css";

interface Props {
  /** It needs a `definitionId` or a `definitionKind`. */
  filter: RunFilter;
  empty?: ReactNode;
}

export function RunsTable({ filter, empty }: Props) {
  const runs = usePagedQuery(MonitoredRunsDocument, { filter, first: 15 }, (data) => data.runs, {
    keepPrevious: true,
  });
  useReloadOnRuns(MonitoredRunsDocument);
  const [openId, setOpenId] = useState<string>();

  const opener = (run: RunRowFragment, label: ReactNode) => (
    <button
      type="button"
      aria-haspopup="dialog"
      className={styles.open}
      onClick={() => setOpenId(run.id)}
    >
      {label}
    </button>
  );
  const queued = (run: RunRowFragment) => (
    <RelativeTime className={styles.time} value={run.createdAt} />
  );
  const leading: Column<RunRowFragment>[] = filter.definitionId
    ? [{ header: "Queued", cell: (run) => opener(run, queued(run)) }]
    : [
        { header: "Name", cell: (run) => opener(run, run.definition.name) },
        { header: "Queued", cell: queued },
      ];
  const columns: Column<RunRowFragment>[] = [
    ...leading,
    {
      header: "Status",
      cell: ({ status, error }) => (
        <Row>
          <RunStatusBadge status={status} />
          {error && (
            <Text muted small truncate className={styles.reason}>
              {error.message}
            </Text>
          )}
        </Row>
      ),
    },
    { header: "Source", hideOnPhone: true, cell: (run) => humanize(run.source) },
    {
      header: "Duration",
      kind: "number",
      hideOnPhone: true,
      cell: (run) => runDuration(run) ?? "—",
    },
    {
      header: "Cost",
      kind: "number",
      hideOnPhone: true,
      cell: (run) => formatCost(run.usage.costUsd),
    },
  ];
  return (
    <>
      <PagedTable
        label="Runs"
        query={runs}
        columns={columns}
        empty={empty ?? <Empty icon={<History />} title="No runs yet" />}
      />
      {openId && <RunDialog id={openId} onClose={() => setOpenId(undefined)} />}
    </>
  );
}
