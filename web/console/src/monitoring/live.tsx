// The console's one `activityChanged` subscription, and the hooks that stay current by it.

import { useClient } from "@antiphon/client/react";
import { createContext, useEffect, useMemo, useState, type ReactNode } from "react";
import { useQuery, useRefresh, useViewer } from "../data";
import { useProvided, useToast } from "../ui";
import {
  ActivityChangesDocument,
  ActivityDaysDocument,
  ActivitySummariesDocument,
} from "./live.generated";
import { applyChanges, currentRows, NO_CHANGES, type Change, type Overlay } from "./overlay";

/** Changes within this time make one render. */
const MERGE_MS = 250;

const Changes = createContext<Overlay | null>(null);
const Listeners = createContext<Set<() => void> | null>(null);

export function ActivityProvider({ children }: { children: ReactNode }) {
  const client = useClient();
  const refresh = useRefresh();
  const { show } = useToast();
  const allowed = useViewer().can("definitions:read");
  const [listeners] = useState(() => new Set<() => void>());
  const [overlay, setOverlay] = useState(NO_CHANGES);

  useEffect(() => {
    if (!allowed) return;
    let started = false;
    let known = NO_CHANGES;
    let waiting: Change[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;

    function publish() {
      clearTimeout(timer);
      timer = undefined;
      setOverlay((known = applyChanges(known, waiting)));
      waiting = [];
    }

    const stop = client.subscribe(
      ActivityChangesDocument,
      {},
      {
        resumed: () => (started = false),
        next({ activityChanged: change }) {
          for (const listener of listeners) listener();
          if (started) {
            waiting.push(change);
            timer ??= setTimeout(publish, MERGE_MS);
            return;
          }
          // Nothing is replayed, so all that was read or heard before this frame may be out of date.
          started = true;
          known = NO_CHANGES;
          waiting = [];
          void refresh([ActivitySummariesDocument, ActivityDaysDocument]).then(publish);
        },
        error({ code, message }) {
          // The shell deals with a refused key and with lost rights.
          if (code !== "UNAUTHENTICATED" && code !== "FORBIDDEN")
            show({ tone: "danger", title: "Runs are no longer updated live", body: message });
        },
      },
    );
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [allowed, client, listeners, refresh, show]);

  return (
    <Listeners value={listeners}>
      <Changes value={overlay}>{children}</Changes>
    </Listeners>
  );
}

export function useOverlay() {
  return useProvided(Changes);
}

/** The live summary of every routine and agent, for `Loaded`. */
export function useActivity() {
  const enabled = useViewer().can("definitions:read");
  const query = useQuery(ActivitySummariesDocument, {}, { enabled, staleTime: Infinity });
  const { summaries, removed } = useOverlay();
  const queried = query.data?.activity;
  const data = useMemo(
    () => queried && currentRows(queried, summaries, removed),
    [queried, summaries, removed],
  );
  return { data, error: query.error, refetch: query.refetch };
}

/** Reloads a document's queries when runs change: one reload at a time, with a pause after each. */
export function useReloadOnRuns(document: string, pauseMs = 1000) {
  const listeners = useProvided(Listeners);
  const refresh = useRefresh();
  useEffect(() => {
    let due = false;
    let busy = false;
    async function reload() {
      busy = true;
      while (due) {
        due = false;
        await refresh([document]);
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
      busy = false;
    }
    function hear() {
      due = true;
      if (!busy) void reload();
    }
    listeners.add(hear);
    return () => {
      due = false;
      listeners.delete(hear);
    };
  }, [document, pauseMs, listeners, refresh]);
}
