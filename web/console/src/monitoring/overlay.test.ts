import fc from "fast-check";
import { expect, test } from "vitest";
import { applyChanges, currentRows, NO_CHANGES, type Change, type Day } from "./overlay";

const NOTHING: Change = { summary: null, day: null, run: null, removedDefinitionId: null };
const step = fc.record({
  definitionId: fc.constantFrom("a", "b"),
  action: fc.constantFrom("2027-01-01", "2027-01-02", "remove or restore"),
});

function restored(id: string): Change {
  const last = { lastRunAt: null, lastRunStatus: null, lastRunError: null };
  const counts = { runningCount: 0, weekRunCount: 0, weekFailedCount: 0 };
  const definition = { __typename: "Routine", id, name: id } as const;
  return { ...NOTHING, summary: { id, definitionId: id, definition, ...last, ...counts } };
}

test("the days end as the server's, whenever the query was answered", () => {
  const property = fc.property(fc.array(step), fc.nat(), (steps, answeredAt) => {
    const stored = new Map<string, Day>();
    const hidden = new Set<string>();
    const visible = () => [...stored.values()].filter((day) => !hidden.has(day.definitionId));
    const answers = [visible()];
    const changes: Change[] = [];
    for (const { definitionId, action } of steps) {
      if (action !== "remove or restore") {
        const id = definitionId + action;
        const runCount = (stored.get(id)?.runCount ?? 0) + 1;
        const day = { id, definitionId, day: action, runCount, failedCount: 0 };
        stored.set(id, day);
        if (!hidden.has(definitionId)) changes.push({ ...NOTHING, day });
      } else if (hidden.delete(definitionId)) {
        const days = visible().filter((day) => day.definitionId === definitionId);
        changes.push(restored(definitionId), ...days.map((day) => ({ ...NOTHING, day })));
      } else {
        hidden.add(definitionId);
        changes.push({ ...NOTHING, removedDefinitionId: definitionId });
      }
      answers.push(visible());
    }
    const { days, removed } = applyChanges(NO_CHANGES, changes);
    const rows = currentRows(answers[answeredAt % answers.length] ?? [], days, removed);
    expect(new Set(rows)).toEqual(new Set(visible()));
  });
  fc.assert(property, { seed: 1 });
});
