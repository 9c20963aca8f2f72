// Makes or changes an object type.

import { useState } from "react";
import { useLocation } from "wouter";
import { useMutation, useQuery, useRefresh } from "../../data";
import { ListEditor } from "../../definitions/fields";
import { useFields } from "../../settings/parts/fields";
import { FormDialog } from "../../settings/parts/FormDialog";
import { Callout, Checkbox, Field, Grid, Input, Section, Select, Textarea } from "../../ui";
import { typePath } from "../names";
import { AttributeFields } from "./AttributeFields";
import {
  attribute,
  canBeTitle,
  keyOf,
  narrowed,
  toAttribute,
  toShape,
  type ObjectType,
  type Shape,
} from "./shapes";
import {
  RecordTypeCreateDocument,
  RecordTypesDocument,
  RecordTypeUpdateDocument,
} from "./types.generated";

function useShape(initial: Shape) {
  const [shape, bind] = useFields(initial);
  const attributes = shape.attributes.map(toAttribute);
  const titles = attributes.filter(canBeTitle);
  const title = titles.find(({ key }) => key === shape.titleAttribute) ?? titles[0];
  const { name, description } = shape;
  return {
    shape,
    bind,
    titles,
    input: { name, description, attributes, titleAttribute: title?.key },
  };
}

export function NewTypeDialog({ initial, onClose }: { initial: Shape; onClose: () => void }) {
  const form = useShape(initial);
  const [, navigate] = useLocation();
  const key = keyOf(form.shape);
  const create = useMutation(RecordTypeCreateDocument, { inlineError: true });
  const submit = () =>
    create.mutate({ input: { key, ...form.input } }, { onSuccess: () => navigate(typePath(key)) });
  return (
    <FormDialog
      size="lg"
      title="New type"
      action="Create"
      mutation={create}
      onSubmit={submit}
      onClose={onClose}
    >
      <ShapeFields form={form} />
    </FormDialog>
  );
}

export function EditTypeDialog({ type, onClose }: { type: ObjectType; onClose: () => void }) {
  const form = useShape(toShape(type));
  const [opened] = useState(type.version);
  const [clear, setClear] = useState(false);
  const [refused, setRefused] = useState(false);
  const refresh = useRefresh();
  const save = useMutation(RecordTypeUpdateDocument, { inlineError: true, success: "Saved" });
  const atRisk = narrowed(type.attributes, form.input.attributes);
  const stale = type.version !== opened && !save.isPending && !save.isSuccess;
  function submit() {
    const discardValues = clear ? atRisk.map(({ key }) => key) : [];
    save.mutate(
      { input: { type: type.id, expectedVersion: type.version, discardValues, ...form.input } },
      {
        onSuccess: onClose,
        onError({ code, field }) {
          if (code === "CONFLICT" && field === "attributes") setRefused(true);
          void refresh([RecordTypesDocument]);
        },
      },
    );
  }
  return (
    <FormDialog
      size="lg"
      title={`Edit ${type.name}`}
      action={stale ? "Save anyway" : "Save"}
      mutation={{ ...save, error: save.error?.code === "CONFLICT" ? null : save.error }}
      onSubmit={submit}
      onClose={onClose}
    >
      <ShapeFields stored form={form} />
      {stale && (
        <Callout tone="warning">
          The type was changed while you were editing. Saving replaces those changes with this form.
        </Callout>
      )}
      {refused && atRisk.length > 0 && (
        <Callout tone="danger">
          <Checkbox
            label="Clear the values that no longer fit"
            hint={`Not saved, since some records have such values. This concerns: ${atRisk.map(({ name }) => name).join(", ")}. Their history keeps them.`}
            checked={clear}
            onValue={setClear}
          />
        </Callout>
      )}
    </FormDialog>
  );
}

function ShapeFields({ form, stored }: { form: ReturnType<typeof useShape>; stored?: boolean }) {
  const { shape, bind, titles, input } = form;
  const types = useQuery(RecordTypesDocument, {}).data?.objectTypes ?? [];
  const targets = types.map(({ key, name }) => ({ value: key, label: name }));
  const list = bind("attributes");
  return (
    <>
      <Grid min={220}>
        <Field label="Type name" name="name">
          <Input required maxLength={100} placeholder="Deal" {...bind("name")} />
        </Field>
        <Field label="Type key" name="key" hint="For the API and agents. It never changes.">
          <Input mono required disabled={stored} {...bind("key")} value={keyOf(shape)} />
        </Field>
      </Grid>
      <Field label="Description" name="description" optional hint="Agents read this.">
        <Textarea rows={1} maxLength={1000} {...bind("description")} />
      </Field>
      <Section title="Attributes">
        <ListEditor noun="attribute" blank={attribute("", "TEXT")} max={100} {...list}>
          {(value, onValue, number) => {
            const index = Number(number) - 1;
            const onMoveUp = () =>
              list.onValue(list.value.toSpliced(index, 1).toSpliced(index - 1, 0, value));
            return <AttributeFields {...{ index, value, onValue, onMoveUp, targets }} />;
          }}
        </ListEditor>
      </Section>
      <Field label="Title" name="titleAttribute" hint="The attribute by which a record is known.">
        <Select
          options={titles.map(({ key, name }) => ({ value: key, label: name }))}
          {...bind("titleAttribute")}
          value={input.titleAttribute ?? ""}
        />
      </Field>
    </>
  );
}
