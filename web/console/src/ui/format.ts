// Numbers, money and times, in the browser's language.

const plain = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const percent = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 1 });
const usd = { style: "currency", currency: "USD" } as const;
const dollars = new Intl.NumberFormat(undefined, usd);
const smallChange = new Intl.NumberFormat(undefined, { ...usd, maximumSignificantDigits: 2 });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const relative = new Intl.RelativeTimeFormat(undefined, { numeric: "auto", style: "short" });

export const formatNumber = (value: number) => plain.format(value);
/** 12,345 as "12.3K". */
export const formatCompact = (value: number) => compact.format(value);
/** 0.5 as "50%". */
export const formatPercent = (fraction: number) => percent.format(fraction);
export const formatDateTime = (time: string | Date) => moment.format(new Date(time));

/** A bare date, as in 2026-03-01, is that day in any time zone. */
export function formatDate(time: string | Date): string {
  return day.format(
    new Date(typeof time === "string" && !time.includes("T") ? `${time}T00:00` : time),
  );
}

/** US dollars. A fraction of a cent keeps two digits, and an unknown cost is a dash. */
export function formatCost(cost: number | null | undefined): string {
  if (cost === null || cost === undefined) return "—";
  return (cost > 0 && cost < 0.01 ? smallChange : dollars).format(cost);
}

/** A sum that leaves out what has no known price, which must not read as free. */
export function formatPartialCost(priced: number, unpricedCount: number): string {
  if (!unpricedCount) return formatCost(priced);
  return priced > 0 ? `≥ ${formatCost(priced)}` : "Unknown";
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  if (milliseconds < 1000) return `${formatNumber(Math.round(milliseconds))} ms`;
  if (seconds < 60) return `${formatNumber(milliseconds / 1000)} s`;
  if (minutes < 60) return `${formatNumber(minutes)} min ${formatNumber(seconds % 60)} s`;
  return `${formatNumber(Math.floor(minutes / 60))} h ${formatNumber(minutes % 60)} min`;
}

/** "5 min. ago" or "in 2 hr.", and the date when it is over a week away. */
export function formatRelative(time: string | Date, now: number): string {
  const minutes = (new Date(time).getTime() - now) / 60_000;
  const distance = Math.abs(minutes);
  if (distance < 1) return relative.format(0, "second");
  if (distance < 60) return relative.format(Math.trunc(minutes), "minute");
  if (distance < 24 * 60) return relative.format(Math.trunc(minutes / 60), "hour");
  if (distance < 7 * 24 * 60) return relative.format(Math.round(minutes / (24 * 60)), "day");
  return formatDate(time);
}

/** An enum's member in words: RUN_FAILED as "Run failed". */
export function humanize(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
}

/** "1 run", "2 runs". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatNumber(count)} ${count === 1 ? one : many}`;
}
