// The rules that narrow a table of records.

import {
  ruleOn,
  takesValue,
  type EditedFilter,
  type FilterAttribute,
} from "../../definitions/filters";
import { FilterEditor } from "../../definitions/triggers/FilterEditor";
import { Card } from "../../ui";
import { ValueInput } from "../ValueInput";
import { toValue, type Attribute } from "../values";
import type { ObjectType } from "./shapes";

export type Filter = EditedFilter;

function operatorsOf({ type }: Attribute): FilterAttribute["operators"] {
  const all = ["EQUALS", "NOT_EQUALS", "IS_SET", "IS_NOT_SET"] as const;
  if (["TEXT", "EMAIL", "URL"].includes(type)) return ["CONTAINS", ...all];
  if (["NUMBER", "DATE", "DATE_TIME"].includes(type)) return ["GREATER_THAN", "LESS_THAN", ...all];
  return [...all];
}

const filterable = (attribute: Attribute): FilterAttribute => ({
  key: attribute.key,
  name: attribute.name,
  operators: operatorsOf(attribute),
  control: (value) => <ValueInput short attribute={single(attribute)} {...value} />,
});

export const firstRules = ({ attributes }: ObjectType) =>
  attributes.slice(0, 1).map(filterable).map(ruleOn);

/** A rule counts once it has its value. */
export function toFilterInput({ attributes }: ObjectType, { match, rules }: Filter) {
  const whole = rules.flatMap(({ text = "", ...rule }) => {
    const attribute = attributes.find(({ key }) => key === rule.attribute);
    if (!attribute || (takesValue(rule.operator) && !text.trim())) return [];
    return [{ ...rule, value: toValue(single(attribute), text) }];
  });
  return whole.length > 0 ? { match, rules: whole } : null;
}

/** A rule asks about one choice, even of an attribute that holds several. */
const single = (attribute: Attribute): Attribute =>
  attribute.type === "MULTIPLE_CHOICE" ? { ...attribute, type: "CHOICE" } : attribute;

interface Props {
  type: ObjectType;
  value: Filter;
  onValue: (filter: Filter) => void;
}

export function Filters({ type, ...filter }: Props) {
  if (filter.value.rules.length === 0) return null;
  return (
    <Card>
      <FilterEditor description={null} attributes={type.attributes.map(filterable)} {...filter} />
    </Card>
  );
}
