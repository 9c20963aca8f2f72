import { expect, test } from "vitest";
import { nested, withPushes, type Row } from "./rows";

function row(id: string, day: number, rest: Partial<Row> = {}): Row {
  return {
    id,
    seq: 1,
    title: id,
    displayTitle: id,
    preview: null,
    phase: "IDLE",
    parkedOn: [],
    archived: false,
    isSpace: false,
    forkedAtMessageId: null,
    unread: false,
    myRole: "ASK",
    participantCount: 1,
    lastActivityAt: new Date(2027, 0, day).toISOString(),
    invitation: null,
    ...rest,
  };
}
const pushes = (...rows: Row[]) => new Map(rows.map((each) => [each.id, each]));
const ids = (rows: Row[]) => rows.map(({ id }) => id).join("");

test("pushes add, move, archive and remove rows, but never undo a newer one", () => {
  const loaded = [row("a", 9, { seq: 5 }), row("b", 8), row("c", 7), row("d", 6)];
  const pushed = pushes(row("a", 1), row("b", 8, { archived: true }), row("d", 11), row("e", 10));
  const all = new Map<string, Row | null>([...pushed, ["c", null]]);
  expect(ids(withPushes(loaded, false, all, "ALL"))).toBe("dea");
  expect(ids(withPushes([], false, all, "ARCHIVED"))).toBe("b");
});

test("a pushed row beyond the loaded pages waits for its page", () => {
  expect(ids(withPushes([row("a", 9)], true, pushes(row("z", 1)), "ALL"))).toBe("a");
  expect(ids(withPushes([row("a", 9)], false, pushes(row("z", 1)), "ALL"))).toBe("az");
});

test("forks follow their original, unless it is not listed", () => {
  const fork = (id: string, of: string) => row(id, 1, { forkedFrom: { id: of } });
  const rows = nested([fork("c", "b"), fork("x", "gone"), fork("b", "a"), row("a", 1)]);
  expect(rows.map((each) => (each.isNested ? "-" : "") + each.row.id).join(" ")).toBe("a -c -b x");
});
