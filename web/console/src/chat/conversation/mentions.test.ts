import fc from "fast-check";
import { expect, test } from "vitest";
import { nameFor, splitAtRecords, withRecordIds, type Mentioned } from "./mentions";

test("the longest name wins, and a person's stays as it is", () => {
  const named = [
    { id: "rec_1", name: "Ann" },
    { id: "mem_1", name: "Ann Lee" },
  ];
  expect(withRecordIds("post@Ann.example", named)).toBe("post@Ann.example");
  expect(withRecordIds("@Ann Lee, see @Ann", named)).toBe("@Ann Lee, see @[Ann](rec_1)");
});

test("whatever their titles, mentioned records are read back in order", () => {
  const title = fc.string({ unit: fc.constantFrom(..."ab[]()$&.\\\n ".split("")), maxLength: 4 });
  const property = fc.property(fc.array(title, { maxLength: 5 }), (titles) => {
    const named: Mentioned[] = [];
    for (const [index, each] of titles.entries())
      named.push({ id: `rec_${index}`, name: nameFor(`rec_${index}`, each, named) });
    const sent = withRecordIds(named.map(({ name }) => `@${name}`).join(", "), named);
    expect(splitAtRecords(sent).filter((piece) => typeof piece !== "string")).toEqual(
      named.map(({ id, name }) => ({ id, title: name })),
    );
  });
  fc.assert(property, { seed: 7 });
});
