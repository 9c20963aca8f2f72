// The calendar's live counts.

import { useMemo, useSyncExternalStore } from "react";
import { useQuery } from "../data";
import { calendarRange, dayOf, startOf, sumBy } from "./days";
import { useOverlay, useReloadOnRuns } from "./live";
import { ActivityDaysDocument } from "./live.generated";
import { MonitoredAgentDaysDocument, type DefinitionKind } from "./monitoring.generated";
import { currentRows } from "./overlay";
import { SUMS_PAUSE_MS } from "./series";

/** The most that the calendar shows: 27 weeks. */
const DAYS = 27 * 7;

export interface Scope {
  definitionKind: DefinitionKind;
  definitionId?: string;
}

function everyMinute(tick: () => void) {
  const timer = setInterval(tick, 60_000);
  return () => clearInterval(timer);
}

export function useToday(): string {
  return useSyncExternalStore(everyMinute, () => dayOf(Date.now()));
}

/** `rows` is by routine and day, and `data` by day. Agents have no such rows, and so are summed on request. */
export function useDays(scope: Scope, today: string) {
  const { definitionId } = scope;
  const ofAgents = scope.definitionKind === "AGENT";
  const filter = { ...scope, since: startOf(calendarRange(today).from) };
  const agents = useQuery(MonitoredAgentDaysDocument, { filter }, { enabled: ofAgents });
  useReloadOnRuns(MonitoredAgentDaysDocument, SUMS_PAUSE_MS);
  const routines = useQuery(ActivityDaysDocument, { days: DAYS }, { staleTime: Infinity });
  const { days, removed } = useOverlay();
  const queried = routines.data?.dailyActivity;
  const points = agents.data?.activitySeries;

  const counted = useMemo(() => {
    if (ofAgents)
      return {
        rows: [],
        data: points && sumBy(points, (point) => dayOf(Date.parse(point.startsAt))),
      };
    const rows = currentRows(queried ?? [], days, removed).filter(
      (row) => !definitionId || row.definitionId === definitionId,
    );
    return { rows, data: queried && sumBy(rows, (row) => row.day) };
  }, [ofAgents, points, queried, days, removed, definitionId]);
  const { error, refetch } = ofAgents ? agents : routines;
  return { ...counted, error, refetch };
}
