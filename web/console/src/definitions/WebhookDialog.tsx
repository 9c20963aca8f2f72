// Edits a webhook's filter and continuation key.

import { useState } from "react";
import { useMutation } from "../data";
import {
  Actions,
  Button,
  Callout,
  Dialog,
  Field,
  Form,
  Grid,
  Input,
  Section,
  Segmented,
  Select,
} from "../ui";
import { ListEditor } from "./fields";
import { OPERATORS, takesNumber, takesValue, toRule, valueText, type EditedRule } from "./filters";
import { ChangeTriggerDocument, type EditedTriggerFragment } from "./triggers.generated";

const MATCHES = [
  { value: "AND", label: "All rules" },
  { value: "OR", label: "Any rule" },
] as const;
const BLANK: EditedRule = { attribute: "", operator: "EQUALS", value: "" };

export function WebhookDialog({
  title,
  trigger,
  onClose,
}: {
  title: string;
  trigger: EditedTriggerFragment;
  onClose: () => void;
}) {
  const [key, setKey] = useState(trigger.continuationKey ?? "");
  const [match, setMatch] = useState(trigger.filter?.match ?? "AND");
  const [rules, setRules] = useState<EditedRule[]>(trigger.filter?.rules ?? []);
  const save = useMutation(ChangeTriggerDocument, { inlineError: true, onSuccess: onClose });
  const submit = () =>
    save.mutate({
      input: {
        triggerId: trigger.id,
        continuationKey: key.trim() || null,
        filter: rules.length > 0 ? { match, rules: rules.map(toRule) } : null,
      },
    });
  return (
    <Dialog size="lg" title={title} onClose={onClose}>
      <Form error={save.error} onSubmit={submit}>
        {!trigger.webhookUrl && (
          <Callout tone="warning">Saving makes it run as you, and replaces its URL.</Callout>
        )}
        <Field
          label="Continuation key"
          name="continuationKey"
          optional
          hint="A path into the body. Calls with the same value there share a conversation."
        >
          <Input mono placeholder="ticket.id" value={key} onValue={setKey} />
        </Field>
        <Section
          title="Filter"
          description="A call that does not match starts no run."
          actions={
            rules.length > 1 && (
              <Segmented label="Must match" options={MATCHES} value={match} onValue={setMatch} />
            )
          }
        >
          <ListEditor noun="rule" blank={BLANK} max={50} value={rules} onValue={setRules}>
            {(rule, onRule, number) => <RuleFields {...{ rule, onRule, number }} />}
          </ListEditor>
        </Section>
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={save.isPending}>
            Save
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}

function RuleFields({
  rule,
  onRule,
  number,
}: {
  rule: EditedRule;
  onRule: (rule: EditedRule) => void;
  number: string;
}) {
  const text = rule.text ?? valueText(rule.value);
  return (
    <Grid gap={2} min={170} role="group" aria-label={`Rule ${number}`}>
      <Field label="Path">
        <Input
          mono
          required
          placeholder="ticket.state"
          value={rule.attribute}
          onValue={(attribute) => onRule({ ...rule, attribute })}
        />
      </Field>
      <Field label="Test">
        <Select
          options={OPERATORS}
          value={rule.operator}
          onValue={(operator) => onRule({ ...rule, operator, text })}
        />
      </Field>
      {takesValue(rule.operator) && (
        <Field label={rule.operator === "IN" ? "Values, with commas" : "Value"}>
          <Input
            {...(takesNumber(rule.operator) && { type: "number", step: "any", required: true })}
            value={text}
            onValue={(text) => onRule({ ...rule, text })}
          />
        </Field>
      )}
    </Grid>
  );
}
