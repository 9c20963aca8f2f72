import { expect, test } from "vitest";
import { withoutMarks } from "./preview";

test.each([
  ["## Stock **Two** are *left*, ~~not~~ `tea`", "Stock Two are left, not tea"],
  ["- See [the list](https://example.com) and [more](https://exa", "See the list and more"],
  ["It said: > No.", "It said: No."],
  ["```py print(1) ``` **Cut sho", "print(1)  Cut sho"],
])("%s loses its marks", (preview, plain) => {
  expect(withoutMarks(preview)).toBe(plain);
});

test("what only looks like a mark stays", () => {
  const text = "2 * 3 * 4 and 2**8, list_my_notes, #7 in C# and <u>a - b</u>";
  expect(withoutMarks(text)).toBe(text);
});
