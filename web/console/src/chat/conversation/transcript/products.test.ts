import { expect, test } from "vitest";
import { definitionOf, filesOf } from "./products";

const call = (name: string, result: unknown) => ({ name, result, state: "SUCCEEDED" as const });

test("a result names one file, or a list of them", () => {
  const file = { fileId: "fil_1", name: "a.csv" };
  const found = [{ id: "fil_1", name: "a.csv" }];
  expect(filesOf(call("draw", file))).toEqual(found);
  expect(filesOf(call("run_command", { files: [file, null, "b.csv"] }))).toEqual(found);
});

test.each([null, "text", [1], { fileId: 7 }, { fileId: "1BxiMVs0" }, { files: "none" }])(
  "%j names none of this server's files",
  (result) => expect(filesOf(call("drive", result))).toEqual([]),
);

test("only the architect's tool links to a definition", () => {
  const result = { definitionId: "rtn_1", kind: "ROUTINE", name: "Digest", created: true };
  expect(definitionOf(call("upsert_agent", result))).toMatchObject([{ __typename: "Routine" }]);
  expect(definitionOf(call("get_agents", result))).toEqual([]);
  expect(definitionOf(call("upsert_agent", null))).toEqual([]);
});
