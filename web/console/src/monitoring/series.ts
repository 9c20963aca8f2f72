// A period's cost and durations: by hour for a day or two, and otherwise by day.

import { useQuery } from "../data";
import { useReloadOnRuns } from "./live";
import {
  MonitoredSeriesDocument,
  type ActivityFilter,
  type MonitoredSeriesQuery,
} from "./monitoring.generated";

export type Point = MonitoredSeriesQuery["activitySeries"][number];
export type Series = ReturnType<typeof useSeries>;

const HOUR_MS = 3_600_000;
/** The server adds these up anew each time, so they are asked for less often than runs. */
export const SUMS_PAUSE_MS = 3000;

export function useSeries(filter: ActivityFilter & { until: string }) {
  const since = Date.parse(filter.since);
  const length = Date.parse(filter.until) - since;
  const hourly = length <= 48 * HOUR_MS;
  const query = useQuery(MonitoredSeriesDocument, { filter, interval: hourly ? "HOUR" : "DAY" });
  useReloadOnRuns(MonitoredSeriesDocument, SUMS_PAUSE_MS);
  const step = hourly ? HOUR_MS : 24 * HOUR_MS;
  return { query, hourly, since, step, bucketCount: length / step };
}
