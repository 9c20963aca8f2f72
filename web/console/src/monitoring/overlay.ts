// What the stream has said, laid over what a query returned. Each change carries the current row
// and a later one always follows, so it does not matter which of the two arrived first.

import type {
  ActivityChangesSubscription,
  ActivityDayFragment,
  ActivitySummaryFragment,
} from "./live.generated";

export type Change = ActivityChangesSubscription["activityChanged"];
export type Summary = ActivitySummaryFragment;
export type Day = ActivityDayFragment;

export interface Overlay {
  summaries: ReadonlyMap<string, Summary>;
  days: ReadonlyMap<string, Day>;
  removed: ReadonlySet<string>;
}

export const NO_CHANGES: Overlay = { summaries: new Map(), days: new Map(), removed: new Set() };

export function applyChanges(before: Overlay, changes: readonly Change[]): Overlay {
  const summaries = new Map(before.summaries);
  const days = new Map(before.days);
  const removed = new Set(before.removed);
  for (const { summary, day, removedDefinitionId } of changes) {
    if (summary) {
      summaries.set(summary.id, summary);
      removed.delete(summary.definitionId);
    }
    if (day) days.set(day.id, day);
    if (removedDefinitionId) removed.add(removedDefinitionId);
  }
  return { summaries, days, removed };
}

/** In no particular order. */
export function currentRows<Row extends { id: string; definitionId: string }>(
  queried: readonly Row[],
  changed: ReadonlyMap<string, Row>,
  removed: ReadonlySet<string>,
): Row[] {
  return queried
    .filter((row) => !changed.has(row.id))
    .concat([...changed.values()])
    .filter((row) => !removed.has(row.definitionId));
}
