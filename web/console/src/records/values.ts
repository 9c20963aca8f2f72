// A record's values as the API has them, and as the text in a form.

import type { RecordAttributeFragment } from "./records.generated";

export type Attribute = RecordAttributeFragment;

export const ATTRIBUTE_TYPES: { value: Attribute["type"]; label: string }[] = [
  { value: "TEXT", label: "Text" },
  { value: "NUMBER", label: "Number" },
  { value: "BOOLEAN", label: "Yes or no" },
  { value: "DATE", label: "Date" },
  { value: "DATE_TIME", label: "Date and time" },
  { value: "CHOICE", label: "Choice" },
  { value: "MULTIPLE_CHOICE", label: "Multiple choice" },
  { value: "EMAIL", label: "Email" },
  { value: "URL", label: "Link" },
  { value: "RECORD", label: "Record" },
  { value: "MEMBER", label: "Person" },
];

/** `values` is a JSON scalar. A key such as `constructor` must not find the prototype's. */
export function valueOf(values: unknown, key: string): unknown {
  return Object.entries(values ?? {}).find(([name]) => name === key)?.[1] ?? null;
}

export function plainText(value: unknown): string {
  return typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
}

/** No value is the empty text, and several choices are a JSON list. */
export function toText({ type }: Attribute, value: unknown): string {
  if (type !== "DATE_TIME" || typeof value !== "string") return plainText(value);
  const time = new Date(value);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16);
}

/** The server reads numbers and Booleans from text, and says what is wrong with any. */
export function toValue({ type }: Attribute, text: string): unknown {
  if (!text) return null;
  if (type === "MULTIPLE_CHOICE" && text.startsWith("[")) return JSON.parse(text);
  const time = new Date(text);
  return type === "DATE_TIME" && !isNaN(time.getTime()) ? time.toISOString() : text;
}

/** A form's texts, by attribute key. */
export type Texts = ReadonlyMap<string, string>;

export function toValues(attributes: readonly Attribute[], texts: Texts) {
  return Object.fromEntries(
    attributes
      .filter(({ key }) => texts.has(key))
      .map((each) => [each.key, toValue(each, texts.get(each.key) ?? "")]),
  );
}

export function toTexts(attributes: readonly Attribute[], values: unknown): Texts {
  return new Map(attributes.map((each) => [each.key, toText(each, valueOf(values, each.key))]));
}
