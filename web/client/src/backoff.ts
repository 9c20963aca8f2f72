// How long to wait before trying again.
import { toAntiphonError } from "./errors.js";

/** Doubles from a quarter of a second to ten, with jitter so that clients do not return at once. */
export function backoffMs(failures: number): number {
  return Math.min(250 * 2 ** failures, 10_000) * (0.5 + Math.random() / 2);
}

/** For requests that are safe to repeat. The last failure is thrown. */
export async function withRetries<Result>(
  tries: number,
  run: () => Promise<Result>,
): Promise<Result> {
  for (let failures = 0; ; failures++) {
    try {
      return await run();
    } catch (error) {
      if (failures + 1 >= tries || !toAntiphonError(error).transient) throw error;
      await new Promise((resolve) => setTimeout(resolve, backoffMs(failures)));
    }
  }
}
