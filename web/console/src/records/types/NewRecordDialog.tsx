import { useState } from "react";
import { useLocation } from "wouter";
import { useMutation } from "../../data";
import { FormDialog } from "../../settings/parts/FormDialog";
import { Field } from "../../ui";
import { recordPath } from "../names";
import { ValueInput } from "../ValueInput";
import { toValues, type Texts } from "../values";
import { PrivateCheckbox, type Visibility } from "../visibility";
import type { ObjectType } from "./shapes";
import { RecordCreateDocument } from "./types.generated";

export function NewRecordDialog({ type, onClose }: { type: ObjectType; onClose: () => void }) {
  const [texts, setTexts] = useState<Texts>(new Map());
  const [visibility, setVisibility] = useState<Visibility>("WORKSPACE");
  const [, navigate] = useLocation();
  const create = useMutation(RecordCreateDocument, {
    inlineError: true,
    onSuccess: ({ createRecord }) => navigate(recordPath(createRecord.record.id)),
  });
  const submit = () =>
    create.mutate({
      input: { type: type.id, values: toValues(type.attributes, texts), visibility },
    });
  return (
    <FormDialog
      title="New record"
      description={type.name}
      action="Create"
      mutation={create}
      onSubmit={submit}
      onClose={onClose}
    >
      {type.attributes.map((attribute) => (
        <Field
          key={attribute.key}
          label={attribute.name}
          name={`values.${attribute.key}`}
          optional={!attribute.required}
        >
          <ValueInput
            attribute={attribute}
            short={attribute.key === type.titleAttribute}
            value={texts.get(attribute.key) ?? ""}
            onValue={(text) => setTexts(new Map(texts).set(attribute.key, text))}
          />
        </Field>
      ))}
      <PrivateCheckbox value={visibility} onValue={setVisibility} />
    </FormDialog>
  );
}
