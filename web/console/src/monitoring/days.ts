// UTC days, written as 2026-03-01, and sums over them.

import type { Day } from "./overlay";

const DAY_MS = 86_400_000;
const short = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});

/** Both ends are included. */
export interface Range {
  from: string;
  to: string;
}

export type Counts = Pick<Day, "runCount" | "failedCount">;
export const NO_RUNS: Counts = { runCount: 0, failedCount: 0 };

export const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10);
export const addDays = (day: string, count: number) => dayOf(Date.parse(day) + count * DAY_MS);
export const startOf = (day: string) => `${day}T00:00:00Z`;
export const between = (a: string, b: string): Range =>
  a < b ? { from: a, to: b } : { from: b, to: a };
export const lastDays = (count: number, to: string): Range => ({
  from: addDays(to, 1 - count),
  to,
});
export const includes = ({ from, to }: Range, day: string) => from <= day && day <= to;
export const formatDay = (time: string | number) => short.format(new Date(time));
export const formatRange = ({ from, to }: Range) => short.formatRange(new Date(from), new Date(to));

export function daysOf({ from, to }: Range): string[] {
  const length = (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
  return Array.from({ length }, (_, index) => addDays(from, index));
}

/** From a Monday, 26 weeks before this one. */
export function calendarRange(today: string): Range {
  return lastDays(26 * 7 + ((new Date(today).getUTCDay() + 6) % 7) + 1, today);
}

export function sumBy<Row extends Counts>(rows: readonly Row[], keyOf: (row: Row) => string) {
  const sums = new Map<string, Counts>();
  for (const row of rows) {
    const key = keyOf(row);
    const sum = sums.get(key) ?? { ...NO_RUNS };
    sum.runCount += row.runCount;
    sum.failedCount += row.failedCount;
    sums.set(key, sum);
  }
  return sums;
}
