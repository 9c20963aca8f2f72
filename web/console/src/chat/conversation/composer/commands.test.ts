import fc from "fast-check";
import { expect, test, vi } from "vitest";
import type { Command } from "../context";
import { parseCommand } from "./commands";

// The parser needs none of these, and they need a browser.
vi.mock("../../../data", () => ({}));
vi.mock("../actions", () => ({}));
vi.mock("../context", () => ({}));

const rename = { name: "rename", operation: "updateSession" } as Command;
const commands = [rename, { name: "newer", operation: "unknownHere" } as Command];
const pieces = ["/", "rename", "newer", "a", " ", "\n", "\t", "\u00a0", "\u2028", "\0", "\ud83c"];

test("a text is a command only if its first word is one, and all the rest is the argument", () => {
  const rest = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 5 });
  const typed = fc.tuple(fc.constantFrom("/rename", "/newer", "/", ""), rest);
  const property = fc.property(typed, (parts) => {
    const text = parts.join("");
    const argument = text.slice("/rename".length).trim();
    const isCommand = text.split(/\s/)[0] === "/rename";
    expect(parseCommand(text, commands)).toEqual(
      isCommand ? { command: rename, argument } : undefined,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
