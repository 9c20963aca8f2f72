import { expect, test } from "vitest";
import { toText, toValue, valueOf } from "../values";
import { attribute, keyOf, narrowed, toAttribute } from "./shapes";

test("a key follows its name until it is typed", () => {
  const keys = ["Close date", "Área 51", "2nd line", "名前"].map((name) =>
    keyOf({ key: null, name }),
  );
  expect(keys).toEqual(["close_date", "area_51", "nd_line", ""]);
  expect(keyOf({ key: "due", name: "Close date" })).toBe("due");
});

test("only an attribute that takes less than before can lose values", () => {
  const [name, stage] = [attribute("Name", "TEXT"), attribute("Stage", "CHOICE", "A", "B")];
  const atRisk = (...after: (typeof name)[]) =>
    narrowed([name, stage].map(toAttribute), after.map(toAttribute)).map(({ key }) => key);
  expect(atRisk({ ...stage, choices: "B\n A\n\nC" }, name)).toEqual([]);
  expect(atRisk(name, { ...stage, choices: "A" })).toEqual(["stage"]);
  expect(atRisk({ ...name, type: "NUMBER" })).toEqual(["name", "stage"]);
});

test("a value comes back from a form as it was", () => {
  const cases = [
    ["DATE_TIME", "2030-01-31T09:30:00.000Z"],
    ["MULTIPLE_CHOICE", ["a, b", "c"]],
    ["TEXT", "[2030]"],
    ["NUMBER", null],
  ] as const;
  for (const [type, value] of cases) {
    const field = toAttribute(attribute("Field", type));
    expect(toValue(field, toText(field, value))).toEqual(value);
  }
  expect(valueOf({}, "constructor")).toBeNull();
});
