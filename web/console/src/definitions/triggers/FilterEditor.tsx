// Edits the rules of a filter, for a trigger or for a table of records.

import { Field, Grid, Input, Section, Segmented, Select } from "../../ui";
import { ListEditor } from "../fields";
import {
  compares,
  OPERATORS,
  ruleOn,
  takesValue,
  valueText,
  type EditedFilter,
  type EditedRule,
  type FilterAttribute,
} from "../filters";

const MATCHES = [
  { value: "AND", label: "All rules" },
  { value: "OR", label: "Any rule" },
] as const;
const BLANK: EditedRule = { attribute: "", operator: "EQUALS", value: "" };

interface Props {
  value: EditedFilter;
  onValue: (filter: EditedFilter) => void;
  /** What a rule can test. Without these, it tests any path into the input. */
  attributes?: FilterAttribute[];
  examplePath?: string;
  description?: string | null;
}

export function FilterEditor({
  value: { match, rules },
  onValue,
  description = "What does not match starts no run.",
  ...tested
}: Props) {
  const first = tested.attributes?.[0];
  return (
    <Section
      title="Filter"
      description={description}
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
        blank={first ? ruleOn(first) : BLANK}
        max={50}
        value={rules}
        onValue={(rules) => onValue({ match, rules })}
      >
        {(rule, onRule, number) => <RuleFields {...{ rule, onRule, number }} {...tested} />}
      </ListEditor>
    </Section>
  );
}

interface RuleProps extends Pick<Props, "attributes" | "examplePath"> {
  rule: EditedRule;
  onRule: (rule: EditedRule) => void;
  number: string;
}

function RuleFields({ rule, onRule, number, attributes, examplePath = "ticket.state" }: RuleProps) {
  const { operator } = rule;
  const attribute = attributes?.find(({ key }) => key === rule.attribute);
  const text = rule.text ?? valueText(rule.value);
  const control = { value: text, onValue: (text: string) => onRule({ ...rule, text }) };
  return (
    <Grid gap={2} min={170} role="group" aria-label={`Rule ${number}`}>
      {attributes ? (
        <Field label="Field">
          <Select
            required
            value={attribute?.key ?? ""}
            options={[
              { value: "", label: "Choose a field", disabled: true },
              ...attributes.map(({ key, name }) => ({ value: key, label: name })),
            ]}
            onValue={(chosen) => {
              const next = attributes.find(({ key }) => key === chosen);
              if (next) onRule(ruleOn(next));
            }}
          />
        </Field>
      ) : (
        <Field label="Path">
          <Input
            mono
            required
            placeholder={examplePath}
            value={rule.attribute}
            onValue={(attribute) => onRule({ ...rule, attribute })}
          />
        </Field>
      )}
      <Field label="Test">
        <Select
          options={OPERATORS.filter(({ value }) => attribute?.operators.includes(value) ?? true)}
          value={operator}
          onValue={(operator) => onRule({ ...rule, operator, text })}
        />
      </Field>
      {takesValue(operator) && (
        <Field label={operator === "IN" ? "Values, with commas" : "Value"}>
          {attribute?.control(control, operator) ?? (
            <Input
              {...(compares(operator) && { type: "number", step: "any", required: true })}
              {...control}
            />
          )}
        </Field>
      )}
    </Grid>
  );
}
