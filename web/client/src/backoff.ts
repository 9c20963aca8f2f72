// How long to wait before trying again.

/** Doubles from a quarter of a second to ten, with jitter so that clients do not return at once. */
export function backoffMs(failures: number): number {
  return Math.min(250 * 2 ** failures, 10_000) * (0.5 + Math.random() / 2);
}
