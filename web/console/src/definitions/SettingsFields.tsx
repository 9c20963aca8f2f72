// Every setting of an agent or a routine, to edit or to read.

import { Card, Field, Grid, Input, Select, Switch, Textarea } from "../ui";
import { AppearanceCard } from "./AppearanceCard";
import styles from "./definitions.module.css";
import type { DraftProps } from "./draft";
import { JsonField, ListEditor, ModelSelect, NumberField } from "./fields";
import type { Definition } from "./kinds";
import { LimitsCard } from "./LimitsCard";
import { SkillsCard } from "./SkillsCard";
import { ToolsCard } from "./ToolsCard";

const EFFORTS = [
  { value: "", label: "Up to the model" },
  { value: "NONE", label: "None" },
  { value: "LOW", label: "Low" },
  { value: "MEDIUM", label: "Medium" },
  { value: "HIGH", label: "High" },
] as const;

export function SettingsFields({
  definition,
  readOnly,
  ...props
}: DraftProps & { definition: Definition; readOnly: boolean }) {
  const routine = definition.__typename === "Routine";
  return (
    <fieldset disabled={readOnly} className={styles.fields}>
      <BasicsCard routine={routine} {...props} />
      <ModelCard {...props} />
      <ToolsCard definition={definition} {...props} />
      <SkillsCard {...{ definition, readOnly }} {...props} />
      {routine ? <OutputCard {...props} /> : <AppearanceCard {...props} />}
      <LimitsCard routine={routine} {...props} />
    </fieldset>
  );
}

function BasicsCard({ draft, change, routine }: DraftProps & { routine: boolean }) {
  return (
    <Card>
      <Field label="Name" name="name">
        <Input required value={draft.name} onValue={(name) => change({ name })} />
      </Field>
      <Field label="Description" name="description" optional>
        <Textarea
          rows={1}
          placeholder="What it is for"
          value={draft.description}
          onValue={(description) => change({ description })}
        />
      </Field>
      <Field
        label="Instructions"
        name="instructions"
        hint={
          routine
            ? "What to do on each run. The model also gets the run’s input, as data."
            : "Who it is, and how it should answer. Chats that have begun keep their instructions."
        }
      >
        <Textarea
          rows={8}
          value={draft.instructions}
          onValue={(instructions) => change({ instructions })}
        />
      </Field>
    </Card>
  );
}

function ModelCard({ draft, change }: DraftProps) {
  return (
    <Card title="Model" description="Fallbacks are tried in order when it is down or out of quota.">
      <Grid min={200}>
        <Field label="Model" name="model">
          <ModelSelect
            none="The server’s default"
            value={draft.model}
            onValue={(model) => change({ model })}
          />
        </Field>
        <Field label="Reasoning effort" name="reasoningEffort">
          <Select
            options={EFFORTS}
            value={draft.reasoningEffort ?? ""}
            onValue={(effort) => change({ reasoningEffort: effort || null })}
          />
        </Field>
        <NumberField
          label="Output tokens per step"
          name="maxOutputTokens"
          placeholder="Up to the model"
          value={draft.maxOutputTokens}
          onValue={(maxOutputTokens) => change({ maxOutputTokens })}
        />
      </Grid>
      <ListEditor
        noun="fallback"
        blank=""
        max={5}
        value={draft.fallbackModels}
        onValue={(fallbackModels) => change({ fallbackModels })}
      >
        {(model, onModel, number) => (
          <Field label={`Fallback ${number}`}>
            <ModelSelect
              none="Choose a model"
              value={model}
              onValue={(name) => onModel(name ?? "")}
            />
          </Field>
        )}
      </ListEditor>
    </Card>
  );
}

function OutputCard({ draft, change }: DraftProps) {
  const { critic } = draft;
  return (
    <Card title="Output" description="How a run’s final answer is checked.">
      <JsonField
        label="Output schema"
        name="outputSchema"
        optional
        hint="A JSON Schema of type object. An answer that does not fit is sent back."
        placeholder='{"type": "object", "properties": {"urgent": {"type": "boolean"}}}'
        value={draft.outputSchema}
        onValue={(outputSchema) => change({ outputSchema })}
      />
      <Switch
        label="Have a critic review it"
        hint="A model reads the answer, and can send it back twice."
        checked={critic !== null}
        onValue={(on) => change({ critic: on ? { model: null, criteria: "" } : null })}
      />
      {critic && (
        <>
          <Field label="Criteria" name="critic.criteria">
            <Textarea
              required
              value={critic.criteria}
              onValue={(criteria) => change({ critic: { ...critic, criteria } })}
            />
          </Field>
          <Field label="Critic’s model" name="critic.model">
            <ModelSelect
              none="The routine’s own"
              value={critic.model}
              onValue={(model) => change({ critic: { ...critic, model } })}
            />
          </Field>
        </>
      )}
    </Card>
  );
}
