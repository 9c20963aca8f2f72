// Triggers that a change to a record fires.

import { FilePen, FilePlus, FileX } from "lucide-react";
import type { ReactNode } from "react";
import { useQuery } from "../../data";
import { Choices } from "../../settings/parts/fields";
import { Field, Input, Select, Text } from "../../ui";
import { FilterEditor } from "./FilterEditor";
import type { FilterAttribute } from "../filters";
import { settingsOf, textOf, textsOf, type TriggerFieldsProps, type TriggerKind } from "./kind";
import { TriggerObjectTypesDocument, type TriggerObjectTypesQuery } from "./record.generated";

type Attribute = TriggerObjectTypesQuery["objectTypes"][number]["attributes"][number];

export const RECORD_TRIGGERS = [
  recordKind("RECORD_CREATED", "created", <FilePlus />),
  recordKind("RECORD_UPDATED", "updated", <FilePen />),
  recordKind("RECORD_DELETED", "deleted", <FileX />),
];

function recordKind(type: TriggerKind["type"], verb: string, icon: ReactNode): TriggerKind {
  const watches = type === "RECORD_UPDATED";
  return {
    type,
    icon,
    label: `Record ${verb}`,
    description: `Each record that is ${verb} starts a run, with the record as its input.`,
    needs: "records:read",
    exampleKey: "record.id",
    Fields: (props) => <RecordFields watches={watches} {...props} />,
    facts(trigger) {
      const { objectType, watchedFields } = settingsOf(trigger);
      return {
        "Object type": <code>{textOf(objectType)}</code>,
        Watches: watches && (textsOf(watchedFields).join(", ") || "Every field"),
      };
    },
  };
}

function RecordFields({ draft, change, watches }: TriggerFieldsProps & { watches: boolean }) {
  const { data, error } = useQuery(TriggerObjectTypesDocument, {});
  const objectType = textOf(draft.settings.objectType);
  const watched = textsOf(draft.settings.watchedFields);
  const types = data?.objectTypes ?? [];
  const attributes = types.find(({ key }) => key === objectType)?.attributes;
  return (
    <>
      <Field
        label="Object type"
        name="settings.objectType"
        error={error?.message}
        hint={data?.objectTypes.length === 0 && "The workspace has no object types yet."}
      >
        <Select
          required
          value={attributes ? objectType : ""}
          options={[
            { value: "", label: "Choose a type", disabled: true },
            ...types.map(({ key, name }) => ({ value: key, label: name })),
          ]}
          onValue={(key) =>
            change({ settings: { objectType: key }, filter: { ...draft.filter, rules: [] } })
          }
        />
      </Field>
      {attributes && watches && (
        <>
          <Choices
            compact
            legend="Only when one of these changes"
            options={[
              ...attributes.map(({ key, name }) => ({ value: key, label: name })),
              ...watched
                .filter((key) => !attributes.some((each) => each.key === key))
                .map((key) => ({ value: key, label: `${key} (gone)` })),
            ]}
            value={watched}
            onValue={(keys) =>
              change({ settings: { objectType, ...(keys.length > 0 && { watchedFields: keys }) } })
            }
          />
          <Text muted small>
            With none chosen, any change counts.
          </Text>
        </>
      )}
      {attributes && (
        <FilterEditor
          attributes={attributes.map(filterable)}
          value={draft.filter}
          onValue={(filter) => change({ filter })}
        />
      )}
    </>
  );
}

const EXAMPLES: Partial<Record<Attribute["type"], string>> = {
  DATE: "2030-01-31",
  DATE_TIME: "2030-01-31T09:30Z",
  MEMBER: "me, or mem_…",
  RECORD: "rec_…",
};

function filterable({ key, name, type, choices }: Attribute): FilterAttribute {
  const operators: FilterAttribute["operators"] = [
    "EQUALS",
    "NOT_EQUALS",
    "IN",
    "IS_SET",
    "IS_NOT_SET",
  ];
  if (["NUMBER", "DATE", "DATE_TIME"].includes(type)) operators.push("GREATER_THAN", "LESS_THAN");
  if (["TEXT", "EMAIL", "URL", "MULTIPLE_CHOICE"].includes(type)) operators.push("CONTAINS");
  const values = type === "BOOLEAN" ? ["true", "false"] : choices;
  return {
    key,
    name,
    operators,
    control: ({ value, onValue }, operator) =>
      values.length > 0 && operator !== "IN" ? (
        <Select
          required
          value={values.find((each) => each.toLowerCase() === value.toLowerCase()) ?? ""}
          options={[
            { value: "", label: "Choose a value", disabled: true },
            ...values.map((value) => ({ value, label: value })),
          ]}
          onValue={onValue}
        />
      ) : (
        <Input required placeholder={EXAMPLES[type]} {...{ value, onValue }} />
      ),
  };
}
