// The runs that an agent starts from a chat.
import type { Client } from "../client.js";
import { StoreRunDocument, StoreRunsDocument } from "./operations.generated.js";
import type { Run, ToolCall } from "./types.js";

/** The run that this call of a routine's tool has started, if it is one and its result is shown. */
export function startedRunId({ name, result }: Pick<ToolCall, "name" | "result">): string | null {
  if (!name.startsWith("run_rtn_") || typeof result !== "object" || !result) return null;
  return "runId" in result && typeof result.runId === "string" ? result.runId : null;
}

/** Calls `ended` once. Returns a function that gives up. */
export function watchRun(
  client: Client,
  id: string,
  ended: (run: Run) => void,
  failed: (cause: unknown) => void,
): () => void {
  let watching = true;
  let queried = false;

  function stop() {
    watching = false;
    unsubscribe();
  }

  function see(run: Run | null) {
    if (!watching || run?.id !== id || !run.endedAt) return;
    stop();
    ended(run);
  }

  const unsubscribe = client.subscribe(
    StoreRunsDocument,
    {},
    {
      resumed: () => (queried = false),
      next({ activityChanged }) {
        // The stream has no replay, so the run may have ended before its first frame.
        if (!queried) client.request(StoreRunDocument, { id }).then(({ run }) => see(run), failed);
        queried = true;
        see(activityChanged.run);
      },
      error: failed,
    },
  );
  return stop;
}
