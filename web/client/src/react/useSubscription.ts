// Follows a subscription for as long as a component is mounted.
import { useEffect } from "react";
import type { TypedDocument } from "../documents.js";
import type { Sink } from "../socket.js";
import { useClient } from "./provider.js";
import { useLatest } from "./useLatest.js";

/** Subscribes anew when the variables' values change. Null variables pause it. */
export function useSubscription<Result, Variables extends Record<string, unknown>>(
  document: TypedDocument<Result, Variables>,
  variables: NoInfer<Variables> | null,
  sink: Sink<NoInfer<Result>>,
): void {
  const client = useClient();
  const latest = useLatest({ variables, sink });
  const values = JSON.stringify(variables);
  useEffect(() => {
    if (!latest.current.variables) return;
    return client.subscribe(document, latest.current.variables, {
      next: (data) => latest.current.sink.next(data),
      resumed: () => latest.current.sink.resumed?.(),
      error: (error) => latest.current.sink.error?.(error),
      complete: () => latest.current.sink.complete?.(),
    });
  }, [client, document, values, latest]);
}
