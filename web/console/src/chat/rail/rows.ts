// Which sessions the rail lists, and in what order.

import type { SessionRowFragment } from "../../inbox/sessionRow.generated";

export type Row = SessionRowFragment & { forkedFrom?: { id: string } | null };
/** The latest push about each session. Null says that it is gone. */
export type Pushes = ReadonlyMap<string, SessionRowFragment | null>;

export const SCOPES = [
  { value: "ALL", label: "All chats" },
  { value: "UNREAD", label: "Unread" },
  { value: "SPACES", label: "Spaces" },
  { value: "DIRECT", label: "Direct" },
  { value: "MINE", label: "Mine" },
  { value: "SHARED_WITH_ME", label: "Shared with me" },
  { value: "ARCHIVED", label: "Archived" },
] as const;
export type Scope = (typeof SCOPES)[number]["value"];

/** The server's rule for each scope, to judge a pushed row by. */
function inScope(row: Row, scope: Scope): boolean {
  if (row.archived) return scope === "ARCHIVED";
  return {
    ALL: true,
    UNREAD: row.unread,
    SPACES: row.isSpace,
    DIRECT: !row.isSpace,
    MINE: !row.invitation,
    SHARED_WITH_ME: Boolean(row.invitation),
    ARCHIVED: false,
  }[scope];
}

const activity = (row: Row) => Date.parse(row.lastActivityAt);

/** Lays pushes over the loaded pages, newest first. A row beyond them waits for its page. */
export function withPushes(loaded: readonly Row[], more: boolean, pushes: Pushes, scope: Scope) {
  const rows = new Map(loaded.map((row) => [row.id, row]));
  const last = loaded.at(-1);
  const horizon = more && last ? activity(last) : 0;
  for (const [id, pushed] of pushes) {
    const held = rows.get(id);
    if (!pushed) rows.delete(id);
    // `unread` changes without an event, so an equal `seq` counts as newer.
    else if (held ? pushed.seq >= held.seq : activity(pushed) >= horizon)
      rows.set(id, { ...held, ...pushed });
  }
  return [...rows.values()]
    .filter((row) => inScope(row, scope))
    .sort((a, b) => activity(b) - activity(a));
}

/** Puts forks under their listed original. A family stands where its newest member would. */
export function nested(rows: readonly Row[]): { row: Row; isNested: boolean }[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  function original(row: Row): Row {
    const parent = row.forkedFrom && byId.get(row.forkedFrom.id);
    return parent ? original(parent) : row;
  }
  const families = new Map<Row, Row[]>();
  for (const row of rows) {
    const head = original(row);
    const family = families.get(head) ?? [head];
    if (row !== head) family.push(row);
    families.set(head, family);
  }
  return [...families.values()].flatMap((family) =>
    family.map((row, place) => ({ row, isNested: place > 0 })),
  );
}
