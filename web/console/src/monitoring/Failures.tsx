// A period's commonest errors.

import { CircleCheck } from "lucide-react";
import { useQuery } from "../data";
import { Empty, formatNumber, Loaded, RelativeTime, Section, Table, Text } from "../ui";
import { useReloadOnRuns } from "./live";
import { MonitoredFailuresDocument, type ActivityFilter } from "./monitoring.generated";
import styles from "./Monitoring.module.css";
import type { Summary } from "./overlay";
import { SUMS_PAUSE_MS } from "./series";

export function Failures({
  filter,
  summaries,
}: {
  filter: ActivityFilter;
  summaries: readonly Summary[];
}) {
  const query = useQuery(MonitoredFailuresDocument, { filter }, { keepPrevious: true });
  useReloadOnRuns(MonitoredFailuresDocument, SUMS_PAUSE_MS);

  function names([first, ...others]: readonly string[]) {
    const name = summaries.find((each) => each.definitionId === first)?.definition.name ?? "—";
    return others.length ? `${name} and ${formatNumber(others.length)} more` : name;
  }
  return (
    <Section title="Commonest failures">
      <Loaded query={query}>
        {({ failureGroups }) => (
          <Table
            label="Commonest failures"
            rows={failureGroups}
            empty={<Empty icon={<CircleCheck />} title="No failures to show in this period" />}
            columns={[
              {
                header: "Error",
                cell: ({ code, message }) => (
                  <div className={styles.error}>
                    {message}
                    <Text muted>{code}</Text>
                  </div>
                ),
              },
              { header: "In", hideOnPhone: true, cell: (group) => names(group.definitionIds) },
              {
                header: "Last seen",
                hideOnPhone: true,
                cell: (group) => <RelativeTime value={group.lastAt} />,
              },
              { header: "Runs", kind: "number", cell: (group) => formatNumber(group.count) },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
