// Edits the rules that decide whether a trigger starts a run.

import { Field, Grid, Input, Section, Segmented, Select } from "../../ui";
import { ListEditor } from "../fields";
import {
  compares,
  operatorsFor,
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
}

export function FilterEditor({ value: { match, rules }, onValue, attributes }: Props) {
  return (
    <Section
      title="Filter"
      description="What does not match starts no run."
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
        blank={BLANK}
        max={50}
        value={rules}
        onValue={(rules) => onValue({ match, rules })}
      >
        {(rule, onRule, number) => <RuleFields {...{ rule, onRule, number, attributes }} />}
      </ListEditor>
    </Section>
  );
}

interface RuleProps extends Pick<Props, "attributes"> {
  rule: EditedRule;
  onRule: (rule: EditedRule) => void;
  number: string;
}

function RuleFields({ rule, onRule, number, attributes }: RuleProps) {
  const { operator } = rule;
  const attribute = attributes?.find(({ key }) => key === rule.attribute);
  const text = rule.text ?? valueText(rule.value);
  const setText = (text: string) => onRule({ ...rule, text });
  const choices = operator === "IN" ? [] : (attribute?.choices ?? []);
  const numeric = !attributes && compares(operator);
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
            onValue={(attribute) => onRule({ ...BLANK, attribute })}
          />
        </Field>
      ) : (
        <Field label="Path">
          <Input
            mono
            required
            placeholder="ticket.state"
            value={rule.attribute}
            onValue={(attribute) => onRule({ ...rule, attribute })}
          />
        </Field>
      )}
      <Field label="Test">
        <Select
          options={operatorsFor(attribute)}
          value={operator}
          onValue={(operator) => onRule({ ...rule, operator, text })}
        />
      </Field>
      {takesValue(operator) && (
        <Field label={operator === "IN" ? "Values, with commas" : "Value"}>
          {choices.length > 0 ? (
            <Select
              required
              value={choices.find((each) => each.toLowerCase() === text.toLowerCase()) ?? ""}
              options={[
                { value: "", label: "Choose a value", disabled: true },
                ...choices.map((value) => ({ value, label: value })),
              ]}
              onValue={setText}
            />
          ) : (
            <Input
              {...(numeric && { type: "number", step: "any" })}
              required={numeric || attributes !== undefined}
              placeholder={attribute?.example}
              value={text}
              onValue={setText}
            />
          )}
        </Field>
      )}
    </Grid>
  );
}
