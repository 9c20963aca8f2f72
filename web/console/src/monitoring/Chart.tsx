// Cost and duration over a period. The chart library is large, so this module is loaded lazily.

import { memo } from "react";
import {
  Bar,
  BarChart,
  CartesianGrid,
  Legend,
  Line,
  LineChart,
  Tooltip,
  XAxis,
  YAxis,
} from "recharts";
import { formatCost, formatDuration } from "../ui";
import { formatDay } from "./days";
import styles from "./Monitoring.module.css";
import type { Point, Series } from "./series";

const hour = new Intl.DateTimeFormat(undefined, { timeStyle: "short", timeZone: "UTC" });
const AXIS = { axisLine: false, tickLine: false, tick: { fill: "var(--text-muted)" } };
const LINE = {
  type: "monotone",
  strokeWidth: 2,
  connectNulls: true,
  isAnimationActive: false,
} as const;

interface Props extends Omit<Series, "query"> {
  kind: "cost" | "duration";
  points: readonly Point[];
}

export default memo(function Chart({ kind, points, hourly, since, step, bucketCount }: Props) {
  // A bucket without runs has no point, but needs its place on the axis.
  const byStart = new Map(points.map((point) => [Date.parse(point.startsAt), point]));
  const data = Array.from({ length: bucketCount }, (_, index) => {
    const time = since + index * step;
    const point = byStart.get(time);
    // An unknown cost is not a zero.
    return {
      time,
      ...point,
      costUsd: point?.unpricedCount ? point.costUsd || null : point?.costUsd,
    };
  });
  const formatTime = (time: unknown) =>
    hourly ? hour.format(Number(time)) : formatDay(Number(time));
  const format = (value: unknown) => (kind === "cost" ? formatCost : formatDuration)(Number(value));
  const frame = { data, responsive: true, className: styles.chart, margin: { top: 8, right: 8 } };
  const axes = (
    <>
      <CartesianGrid vertical={false} stroke="var(--border)" />
      <XAxis {...AXIS} dataKey="time" tickFormatter={formatTime} minTickGap={36} />
      <YAxis {...AXIS} width="auto" tickCount={4} tickFormatter={format} />
      <Tooltip
        formatter={format}
        labelFormatter={formatTime}
        isAnimationActive={false}
        cursor={{ fill: "var(--bg-hover)", stroke: "var(--border)" }}
        itemStyle={{ color: "var(--text)", padding: 0 }}
        contentStyle={{
          background: "var(--bg-raised)",
          borderColor: "var(--border)",
          borderRadius: "var(--radius-md)",
          boxShadow: "var(--shadow-md)",
        }}
      />
    </>
  );
  if (kind === "cost")
    return (
      <BarChart {...frame} aria-label="Cost over time">
        {axes}
        <Bar
          name="Cost"
          dataKey="costUsd"
          fill="var(--accent)"
          radius={[3, 3, 0, 0]}
          isAnimationActive={false}
        />
      </BarChart>
    );
  const dot = points.length < 8;
  return (
    <LineChart {...frame} aria-label="Duration over time">
      {axes}
      <Legend iconType="plainline" itemSorter={null} labelStyle={{ color: "var(--text-muted)" }} />
      <Line {...LINE} dot={dot} name="Median" dataKey="p50DurationMs" stroke="var(--accent)" />
      <Line
        {...LINE}
        dot={dot}
        name="95th percentile"
        dataKey="p95DurationMs"
        stroke="var(--teal)"
      />
    </LineChart>
  );
});
