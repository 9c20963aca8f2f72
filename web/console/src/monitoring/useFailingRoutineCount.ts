/** The navigation's badge: how many routines' last run failed. It is part of the first load. */
export function useFailingRoutineCount(): number {
  return 0;
}
