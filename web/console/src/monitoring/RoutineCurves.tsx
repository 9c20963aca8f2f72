// A card for each routine, with 30 days of its runs. Plain SVG, since there may be hundreds.

import { useMemo, useState } from "react";
import { Button, Card, CardLink, Grid, RelativeTime, Row, Section, Text } from "../ui";
import {
  daysOf,
  formatRange,
  includes,
  lastDays,
  NO_RUNS,
  sumBy,
  type Counts,
  type Range,
} from "./days";
import styles from "./Monitoring.module.css";
import type { Day, Summary } from "./overlay";
import { describeCounts, RunStatusBadge } from "./runs";

const SHOWN_AT_FIRST = 6;
const CURVE_DAYS = 30;
const STEP = 10;
const HEIGHT = 44;

const failing = ({ lastRunStatus }: Summary) => Number(lastRunStatus === "FAILED");

interface Props {
  routines: readonly Summary[];
  rows: readonly Day[];
  period: Range;
}

export function RoutineCurves({ routines, rows, period }: Props) {
  const [all, setAll] = useState(false);
  const drawn = useMemo(() => lastDays(CURVE_DAYS, period.to), [period.to]);
  const days = daysOf(drawn);
  const totals = sumBy(
    rows.filter((row) => includes(period, row.day)),
    (row) => row.definitionId,
  );
  const points = sumBy(
    rows.filter((row) => includes(drawn, row.day)),
    (row) => row.definitionId + row.day,
  );
  const sorted = routines.toSorted(
    (a, b) =>
      Number(totals.has(b.definitionId)) - Number(totals.has(a.definitionId)) ||
      failing(b) - failing(a) ||
      a.definition.name.localeCompare(b.definition.name),
  );
  const highlightFrom = days.indexOf(period.from);
  return (
    <Section
      title="Routines"
      description={`Runs a day, ${formatRange(drawn)}. A red dot marks a day with a failure.`}
      actions={
        sorted.length > SHOWN_AT_FIRST && (
          <Button size="sm" onClick={() => setAll(!all)}>
            {all ? "Show fewer" : `Show all ${sorted.length}`}
          </Button>
        )
      }
    >
      <Grid>
        {sorted
          .slice(0, all ? undefined : SHOWN_AT_FIRST)
          .map(({ definition: { id, name }, lastRunStatus, lastRunAt }) => (
            <Card key={id} className={styles.routine}>
              <Row between>
                <CardLink href={`/routines/${id}`}>{name}</CardLink>
                {lastRunStatus && <RunStatusBadge status={lastRunStatus} />}
              </Row>
              <Curve
                counts={days.map((day) => points.get(id + day) ?? NO_RUNS)}
                highlightFrom={highlightFrom}
              />
              <Row between>
                <Text muted small>
                  {describeCounts(totals.get(id) ?? NO_RUNS)}
                </Text>
                <Text muted small>
                  {lastRunAt ? <RelativeTime value={lastRunAt} /> : "Never run"}
                </Text>
              </Row>
            </Card>
          ))}
      </Grid>
    </Section>
  );
}

function Curve({ counts, highlightFrom }: { counts: readonly Counts[]; highlightFrom: number }) {
  const width = STEP * (counts.length - 1);
  const most = Math.max(1, ...counts.map((each) => each.runCount));
  const points = counts.map(({ runCount, failedCount }, index) => ({
    x: index * STEP,
    y: Math.round(HEIGHT * (1 - runCount / most)),
    failed: failedCount > 0,
  }));
  const line = points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      return before ? `C${x - STEP / 2} ${before.y} ${x - STEP / 2} ${y} ${x} ${y}` : `M0 ${y}`;
    })
    .join("");
  const failures = points.filter((point) => point.failed);
  const left = (highlightFrom - 0.5) * STEP;
  return (
    <svg
      role="img"
      aria-label={`Failures on ${failures.length} of ${counts.length} days`}
      className={styles.curve}
      viewBox={`0 0 ${width} ${HEIGHT}`}
      preserveAspectRatio="none"
    >
      {highlightFrom > 0 && (
        <rect x={left} y={-4} width={width + STEP / 2 - left} height={HEIGHT + 8} rx={3} />
      )}
      <path className={styles.area} d={`${line}V${HEIGHT}H0Z`} />
      <path className={styles.line} d={line} />
      <path className={styles.failures} d={failures.map(({ x, y }) => `M${x} ${y}h.01`).join("")} />
    </svg>
  );
}
