// A filter in words, and its rules as text to edit.

import type { ReactNode } from "react";
import type { EditedTriggerFragment, FilterOperator } from "./triggers.generated";

type Filter = NonNullable<EditedTriggerFragment["filter"]>;
type Rule = Filter["rules"][number];

/** `text` is there once the rule has been edited, so that an untouched value keeps its type. */
export type EditedRule = Rule & { text?: string };

export interface EditedFilter {
  match: Filter["match"];
  rules: EditedRule[];
}

/** Something that a rule can test, where it is known what there is. */
export interface FilterAttribute {
  key: string;
  name: string;
  /** The first is the default. */
  operators: [FilterOperator, ...FilterOperator[]];
  /** The control for a rule's value. */
  control: (
    value: { value: string; onValue: (text: string) => void },
    operator: FilterOperator,
  ) => ReactNode;
}

export const ruleOn = ({ key, operators }: FilterAttribute): EditedRule => ({
  attribute: key,
  operator: operators[0],
  value: "",
});

export const OPERATORS = [
  { value: "EQUALS", label: "is" },
  { value: "NOT_EQUALS", label: "is not" },
  { value: "IN", label: "is one of" },
  { value: "CONTAINS", label: "contains" },
  { value: "GREATER_THAN", label: "is greater than" },
  { value: "LESS_THAN", label: "is less than" },
  { value: "IS_SET", label: "is set" },
  { value: "IS_NOT_SET", label: "is not set" },
] as const;

export const takesValue = (operator: FilterOperator) =>
  operator !== "IS_SET" && operator !== "IS_NOT_SET";
export const compares = (operator: FilterOperator) =>
  operator === "GREATER_THAN" || operator === "LESS_THAN";

export function valueText(value: unknown): string {
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  return typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
}

/** Text will do for the rest, since the server takes "42" to equal 42. */
export function toRule({ text, ...rule }: EditedRule): Rule {
  if (text === undefined) return rule;
  if (!takesValue(rule.operator)) return { ...rule, value: null };
  if (compares(rule.operator) && Number.isFinite(Number(text)))
    return { ...rule, value: Number(text) };
  return {
    ...rule,
    value: rule.operator === "IN" ? text.split(",").map((item) => item.trim()) : text,
  };
}

export function describeFilter({ match, rules }: Filter): string {
  return rules
    .map(({ attribute, operator, value }) =>
      [attribute, OPERATORS.find((each) => each.value === operator)?.label, valueText(value)]
        .join(" ")
        .trim(),
    )
    .join(match === "AND" ? " and " : " or ");
}
