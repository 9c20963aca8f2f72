// Usage is counted in UTC's days.

/** From the first of this month to today. */
export function thisMonth() {
  const until = new Date().toISOString().slice(0, 10);
  return { since: `${until.slice(0, 8)}01`, until };
}
