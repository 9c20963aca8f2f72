// A period in numbers and in charts.

import { lazy, Suspense } from "react";
import {
  Card,
  Empty,
  formatCompact,
  formatNumber,
  formatPartialCost,
  formatPercent,
  Loaded,
  Loading,
  plural,
} from "../ui";
import styles from "./Monitoring.module.css";
import type { Point, Series } from "./series";

const Chart = lazy(() => import("./Chart"));

export function Totals({
  points,
  running,
}: {
  points: readonly Point[] | undefined;
  running: number;
}) {
  const sum = (pick: (point: Point) => number) =>
    points?.reduce((total, point) => total + pick(point), 0) ?? 0;
  const runs = sum((point) => point.runCount);
  const failed = sum((point) => point.failedCount);
  const unpriced = sum((point) => point.unpricedCount);
  const read = sum((point) => point.inputTokens);
  const written = sum((point) => point.outputTokens);
  const totals = [
    ["Runs", formatNumber(runs), `${formatNumber(running)} under way now`],
    ["Failed", formatNumber(failed), `${formatPercent(runs && failed / runs)} of runs`],
    [
      "Cost",
      formatPartialCost(
        sum((point) => point.costUsd),
        unpriced,
      ),
      unpriced ? `${plural(unpriced, "run")} unpriced` : "At list prices",
    ],
    ["Tokens", formatCompact(read + written), `${formatCompact(written)} written`],
  ];
  return (
    <dl className={styles.totals}>
      {totals.map(([label, value, note]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd className={styles.figure}>{points ? value : "—"}</dd>
          <dd>{points ? note : "\u00a0"}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Charts({ series: { query, ...buckets } }: { series: Series }) {
  const chart = (kind: "cost" | "duration") => (
    <div className={styles.plot}>
      <Loaded query={query}>
        {({ activitySeries: points }) =>
          !points.length ? (
            <Empty title="No runs in this period" />
          ) : kind === "cost" &&
            !points.some((point) => point.costUsd) &&
            points.some((point) => point.unpricedCount) ? (
            <Empty title="The cost of these runs is unknown" />
          ) : (
            <Suspense fallback={<Loading />}>
              <Chart kind={kind} points={points} {...buckets} />
            </Suspense>
          )
        }
      </Loaded>
    </div>
  );
  const unit = buckets.hourly ? "hour" : "day";
  return (
    <div className={styles.pair}>
      <Card title={`Cost by ${unit}`}>{chart("cost")}</Card>
      <Card title={`Duration by ${unit}`}>{chart("duration")}</Card>
    </div>
  );
}
