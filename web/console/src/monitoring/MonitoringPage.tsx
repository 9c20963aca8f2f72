// Owns /monitoring. The calendar's selection and the chosen routine or agent narrow all the rest.

import { Activity, X } from "lucide-react";
import { useState } from "react";
import { Button, Card, Empty, LinkButton, Loaded, Page, Segmented, Select } from "../ui";
import { Calendar } from "./Calendar";
import { addDays, formatRange, lastDays, startOf, type Counts, type Range } from "./days";
import { Failures } from "./Failures";
import { Charts, Totals } from "./Figures";
import { useActivity } from "./live";
import styles from "./Monitoring.module.css";
import type { Summary } from "./overlay";
import { RecentRuns } from "./RecentRuns";
import { RoutineCurves } from "./RoutineCurves";
import { useSeries } from "./series";
import { useDays, useToday, type Scope } from "./useDays";

const MEASURES = [
  { value: "runCount", label: "Runs" },
  { value: "failedCount", label: "Failures" },
] as const;

const kindOf = ({ definition }: Summary) =>
  definition.__typename === "Agent" ? "AGENT" : "ROUTINE";

export default function MonitoringPage() {
  const activity = useActivity();
  const today = useToday();
  const [choice, setChoice] = useState("ROUTINE");
  const [selected, setSelected] = useState<Range | null>(null);

  const summaries = activity.data ?? [];
  const one = summaries.find((each) => each.definitionId === choice);
  const scope: Scope = one
    ? { definitionKind: kindOf(one), definitionId: choice }
    : { definitionKind: choice === "AGENT" ? "AGENT" : "ROUTINE" };
  const options = [
    { value: "ROUTINE", label: "All routines" },
    { value: "AGENT", label: "All agents" },
    ...summaries
      .map(({ definition }) => ({ value: definition.id, label: definition.name }))
      .sort((a, b) => a.label.localeCompare(b.label)),
  ];
  return (
    <Page
      title="Monitoring"
      description={`${selected ? formatRange(selected) : "The last 30 days"}, in UTC`}
      actions={
        summaries.length > 0 && (
          <>
            {selected && (
              <Button icon={<X />} onClick={() => setSelected(null)}>
                Clear days
              </Button>
            )}
            <Select
              aria-label="Routine or agent"
              className={styles.scope}
              value={scope.definitionId ?? scope.definitionKind}
              onValue={setChoice}
              options={options}
            />
          </>
        )
      }
    >
      <Loaded query={activity}>
        {(all) =>
          all.length ? (
            <Dashboard
              scope={scope}
              summaries={one ? [one] : all.filter((each) => kindOf(each) === scope.definitionKind)}
              today={today}
              selected={selected}
              onSelect={setSelected}
            />
          ) : (
            <Empty
              icon={<Activity />}
              title="Nothing to monitor yet"
              action={<LinkButton href="/routines">Go to routines</LinkButton>}
            >
              The runs of routines and agents show here as they happen.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

interface Props {
  scope: Scope;
  summaries: readonly Summary[];
  today: string;
  selected: Range | null;
  onSelect: (range: Range | null) => void;
}

function Dashboard({ scope, summaries, ...calendar }: Props) {
  const [measure, setMeasure] = useState<keyof Counts>("runCount");
  const period = calendar.selected ?? lastDays(30, calendar.today);
  const filter = { ...scope, since: startOf(period.from), until: startOf(addDays(period.to, 1)) };
  const days = useDays(scope, calendar.today);
  const series = useSeries(filter);
  const running = summaries.reduce((sum, each) => sum + each.runningCount, 0);
  return (
    <div className={styles.dashboard}>
      <div className={styles.overview}>
        <Card
          title="Six months"
          actions={
            <Segmented label="Shade by" value={measure} onValue={setMeasure} options={MEASURES} />
          }
        >
          <Loaded query={days}>
            {(counts) => <Calendar counts={counts} measure={measure} {...calendar} />}
          </Loaded>
        </Card>
        <Totals points={series.query.data?.activitySeries} running={running} />
      </div>
      {scope.definitionKind === "ROUTINE" && days.data && summaries.length > 0 && (
        <RoutineCurves routines={summaries} rows={days.rows} period={period} />
      )}
      <Charts series={series} />
      <Failures filter={filter} summaries={summaries} />
      <RecentRuns filter={filter} />
    </div>
  );
}
