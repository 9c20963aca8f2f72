// An object type as its form holds it, and some to start from.

import type { RecordTypeFragment } from "../records.generated";
import type { Attribute } from "../values";

export type ObjectType = RecordTypeFragment;

export interface EditedAttribute extends Omit<Attribute, "key" | "choices"> {
  /** Null until it is stored, or typed. Till then it follows the name. */
  key: string | null;
  /** Its values belong to its key, which therefore stays. */
  stored?: boolean;
  /** One to a line. */
  choices: string;
}

export interface Shape {
  key: string | null;
  name: string;
  description: string;
  titleAttribute: string;
  attributes: EditedAttribute[];
}

export const hasChoices = ({ type }: Pick<Attribute, "type">) =>
  type === "CHOICE" || type === "MULTIPLE_CHOICE";
export const canBeTitle = ({ type }: Pick<Attribute, "type">) =>
  ["TEXT", "EMAIL", "URL", "CHOICE", "NUMBER", "DATE"].includes(type);

/** "Close date" as `close_date`. */
export function keyOf({ key, name }: { key: string | null; name: string }): string {
  const words = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return key ?? (words.match(/[a-z][a-z0-9]*|(?<=[a-z].*)\d+/g) ?? []).join("_").slice(0, 64);
}

export function attribute(
  name: string,
  type: Attribute["type"],
  ...choices: string[]
): EditedAttribute {
  return { key: null, name, type, required: false, choices: choices.join("\n"), target: null };
}

export function toShape({ key, name, description, titleAttribute, attributes }: ObjectType): Shape {
  const edited = attributes.map((each) => ({
    ...each,
    stored: true,
    choices: each.choices.join("\n"),
  }));
  return { key, name, description, titleAttribute, attributes: edited };
}

export function toAttribute(edited: EditedAttribute): Attribute {
  const { name, type, required, choices, target } = edited;
  return {
    key: keyOf(edited),
    name,
    type,
    required,
    choices: hasChoices(edited)
      ? choices
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean)
      : [],
    target: type === "RECORD" ? target : null,
  };
}

/** Those whose stored values may no longer fit. */
export function narrowed(before: readonly Attribute[], after: readonly Attribute[]): Attribute[] {
  return before.filter((old) => {
    const now = after.find(({ key }) => key === old.key);
    if (now?.type !== old.type) return true;
    const retargeted = now.target !== null && now.target !== old.target;
    return retargeted || old.choices.some((choice) => !now.choices.includes(choice));
  });
}

function shape(name: string, description: string, ...more: EditedAttribute[]): Shape {
  const attributes = [{ ...attribute("Name", "TEXT"), required: true }, ...more];
  return { key: null, name, description, titleAttribute: "name", attributes };
}

export const BLANK = shape("", "");
export const TEMPLATES = [
  shape(
    "Company",
    "A customer, a supplier or a partner.",
    attribute("Website", "URL"),
    attribute("Contact", "EMAIL"),
    attribute("Notes", "TEXT"),
  ),
  shape(
    "Deal",
    "A sale that is being worked on.",
    attribute("Amount", "NUMBER"),
    attribute("Stage", "CHOICE", "Open", "Won", "Lost"),
    attribute("Close date", "DATE"),
  ),
  shape(
    "Ticket",
    "A request for help.",
    attribute("Status", "CHOICE", "New", "In progress", "Solved"),
    attribute("Assignee", "MEMBER"),
    attribute("Details", "TEXT"),
  ),
];
