import { useActivity } from "./live";

/** The navigation's badge: how many routines' last run failed. It is part of the first load. */
export function useFailingRoutineCount(): number {
  const failing = useActivity().data?.filter(
    ({ definition, lastRunStatus }) =>
      definition.__typename === "Routine" && lastRunStatus === "FAILED",
  );
  return failing?.length ?? 0;
}
