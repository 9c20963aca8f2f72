// The rules that narrow a table of records.

import { ListEditor } from "../../definitions/fields";
import { OPERATORS, takesValue } from "../../definitions/filters";
import { Card, Field, Grid, Segmented, Select } from "../../ui";
import { ValueInput } from "../ValueInput";
import { toValue, type Attribute } from "../values";
import type { ObjectType } from "./shapes";

type Operator = (typeof OPERATORS)[number]["value"];

interface Rule {
  attribute: string;
  operator: Operator;
  text: string;
}

export interface Filter {
  match: "AND" | "OR";
  rules: Rule[];
}

const MATCHES = [
  { value: "AND", label: "All rules" },
  { value: "OR", label: "Any rule" },
] as const;

/** The first is the default. */
function operatorsOf({ type }: Attribute): [Operator, ...Operator[]] {
  const all = ["EQUALS", "NOT_EQUALS", "IS_SET", "IS_NOT_SET"] as const;
  if (["TEXT", "EMAIL", "URL"].includes(type)) return ["CONTAINS", ...all];
  if (["NUMBER", "DATE", "DATE_TIME"].includes(type)) return ["GREATER_THAN", "LESS_THAN", ...all];
  return [...all];
}

const ruleOn = (attribute: Attribute): Rule => ({
  attribute: attribute.key,
  operator: operatorsOf(attribute)[0],
  text: "",
});

export const firstRules = ({ attributes }: ObjectType) => attributes.slice(0, 1).map(ruleOn);

/** A rule counts once it has its value. */
export function toFilterInput({ attributes }: ObjectType, { match, rules }: Filter) {
  const whole = rules.flatMap(({ text, ...rule }) => {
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

export function Filters({ type, value: { match, rules }, onValue }: Props) {
  const [blank] = firstRules(type);
  if (!blank || rules.length === 0) return null;
  return (
    <Card
      title="Filter"
      actions={
        rules.length > 1 && (
          <Segmented
            label="Must match"
            options={MATCHES}
            value={match}
            onValue={(match) => onValue({ match, rules })}
          />
        )
      }
    >
      <ListEditor
        noun="rule"
        blank={blank}
        max={50}
        value={rules}
        onValue={(rules) => onValue({ match, rules })}
      >
        {(rule, onRule, number) => (
          <RuleFields attributes={type.attributes} {...{ rule, onRule, number }} />
        )}
      </ListEditor>
    </Card>
  );
}

interface RuleProps {
  attributes: readonly Attribute[];
  rule: Rule;
  onRule: (rule: Rule) => void;
  number: string;
}

function RuleFields({ attributes, rule, onRule, number }: RuleProps) {
  const attribute = attributes.find(({ key }) => key === rule.attribute);
  if (!attribute) return <p>Its attribute has been removed.</p>;
  return (
    <Grid gap={2} min={170} role="group" aria-label={`Rule ${number}`}>
      <Field label="Attribute">
        <Select
          options={attributes.map(({ key, name }) => ({ value: key, label: name }))}
          value={attribute.key}
          onValue={(chosen) =>
            onRule(ruleOn(attributes.find(({ key }) => key === chosen) ?? attribute))
          }
        />
      </Field>
      <Field label="Test">
        <Select
          options={OPERATORS.filter(({ value }) => operatorsOf(attribute).includes(value))}
          value={rule.operator}
          onValue={(operator) => onRule({ ...rule, operator })}
        />
      </Field>
      {takesValue(rule.operator) && (
        <Field label="Value">
          <ValueInput
            short
            attribute={single(attribute)}
            value={rule.text}
            onValue={(text) => onRule({ ...rule, text })}
          />
        </Field>
      )}
    </Grid>
  );
}
