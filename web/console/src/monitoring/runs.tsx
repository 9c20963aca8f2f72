// How runs are put into words and badges.

import { Badge, formatDuration, formatNumber, humanize, plural, type Tone } from "../ui";
import type { Counts } from "./days";
import type { RunRowFragment } from "./runs.generated";

const STATUS_TONES: Record<RunRowFragment["status"], Tone> = {
  QUEUED: "neutral",
  RUNNING: "accent",
  WAITING: "warning",
  COMPLETED: "success",
  FAILED: "danger",
  CANCELLED: "neutral",
  SKIPPED: "neutral",
};

export function RunStatusBadge({ status }: Pick<RunRowFragment, "status">) {
  return (
    <Badge dot tone={STATUS_TONES[status]}>
      {humanize(status)}
    </Badge>
  );
}

export function runDuration({ startedAt, endedAt }: RunRowFragment): string | null {
  return startedAt && endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : null;
}

export function describeCounts({ runCount, failedCount }: Counts): string {
  return plural(runCount, "run") + (failedCount ? `, ${formatNumber(failedCount)} failed` : "");
}
