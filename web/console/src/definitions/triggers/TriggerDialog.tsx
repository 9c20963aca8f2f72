// Adds or edits a trigger of any kind.

import { useState } from "react";
import { useMutation, useViewer } from "../../data";
import { FormDialog } from "../../settings/parts/FormDialog";
import { Callout, Field, Input } from "../../ui";
import { AddTriggerDocument, ChangeTriggerDocument } from "../triggers.generated";
import { toRule } from "../filters";
import { settingsOf, type Trigger, type TriggerDraft, type TriggerKind } from "./kind";

interface Props {
  title: string;
  kind: TriggerKind;
  definitionId: string;
  trigger?: Trigger;
  /** Shown if saving takes it over from someone else. */
  warning?: string | false;
  onClose: () => void;
}

export function TriggerDialog({ title, kind, definitionId, trigger, warning, onClose }: Props) {
  const mayArm = useViewer().can("agents:manage");
  const [key, setKey] = useState(trigger?.continuationKey ?? "");
  const [draft, setDraft] = useState<TriggerDraft>({
    settings: settingsOf(trigger),
    filter: trigger?.filter ?? { match: "AND", rules: [] },
  });
  const options = { inlineError: true, onSuccess: onClose };
  const add = useMutation(AddTriggerDocument, options);
  const update = useMutation(ChangeTriggerDocument, options);

  function submit() {
    const { match, rules } = draft.filter;
    const input = {
      settings: Object.keys(draft.settings).length > 0 ? draft.settings : undefined,
      filter: rules.length > 0 ? { match, rules: rules.map(toRule) } : null,
      continuationKey: key.trim() || null,
    };
    const enabled = mayArm ? undefined : false; // others may only draft one
    if (trigger) update.mutate({ input: { ...input, triggerId: trigger.id } });
    else add.mutate({ input: { ...input, definitionId, type: kind.type, enabled } });
  }
  return (
    <FormDialog
      size="lg"
      title={title}
      description={kind.description}
      action="Save"
      disabled={kind.isIncomplete?.(draft)}
      mutation={trigger ? update : add}
      onSubmit={submit}
      onClose={onClose}
    >
      {warning && <Callout tone="warning">{warning}</Callout>}
      <kind.Fields draft={draft} change={(changes) => setDraft({ ...draft, ...changes })} />
      <Field
        label="Continuation key"
        name="continuationKey"
        optional
        hint="A path into the input. Runs with the same value there share a conversation."
      >
        <Input mono placeholder={kind.exampleKey} value={key} onValue={setKey} />
      </Field>
    </FormDialog>
  );
}
