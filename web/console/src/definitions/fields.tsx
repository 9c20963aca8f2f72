// Controls that several parts of the editor use.

import { Plus, X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { useQuery } from "../data";
import { Button, Field, IconButton, Input, Row, Select, Stack, Textarea } from "../ui";
import { DefinitionModelsDocument } from "./definition.generated";
import styles from "./definitions.module.css";
import { parseJson } from "./draft";

type FieldProps = Omit<ComponentProps<typeof Field>, "children">;
interface Valued<T> {
  value: T;
  onValue: (value: T) => void;
}

export function NumberField({
  value,
  onValue,
  placeholder,
  fractions,
  ...field
}: FieldProps & Valued<number | null> & { placeholder: string; fractions?: boolean }) {
  return (
    <Field {...field}>
      <Input
        type="number"
        min={0}
        max={2 ** 31 - 1}
        step={fractions ? "any" : 1}
        placeholder={placeholder}
        value={value ?? ""}
        onValue={(text) => onValue(text === "" ? null : Number(text))}
      />
    </Field>
  );
}

/** Its form cannot be sent until the text is blank or parses. */
export function JsonField({
  value,
  onValue,
  placeholder,
  ...field
}: FieldProps & Valued<string> & { placeholder: string }) {
  const problem = parseJson(value) === undefined ? "This is not valid JSON." : "";
  return (
    <Field error={problem} {...field}>
      <Textarea
        mono
        rows={4}
        spellCheck={false}
        ref={(element) => element?.setCustomValidity(problem)}
        {...{ value, onValue, placeholder }}
      />
    </Field>
  );
}

/** `none` names the choice of no model. A model that is no longer on offer stays listed. */
export function ModelSelect({ value, onValue, none }: Valued<string | null> & { none: string }) {
  const models = useQuery(DefinitionModelsDocument, {}, { staleTime: 60_000 }).data?.models ?? [];
  const names = new Set([...models.map(({ name }) => name), ...(value ? [value] : [])]);
  return (
    <Select
      value={value ?? ""}
      onValue={(name) => onValue(name || null)}
      options={[
        { value: "", label: none },
        ...[...names].map((name) => ({ value: name, label: name })),
      ]}
    />
  );
}

interface ListProps<T> extends Valued<T[]> {
  /** What an item is called, as in "starter". */
  noun: string;
  blank: T;
  max: number;
  children: (item: T, onItem: (item: T) => void, number: string) => ReactNode;
}

/** A row for each item, with buttons to add and remove them. */
export function ListEditor<T>({ value, onValue, noun, blank, max, children }: ListProps<T>) {
  return (
    <Stack gap={3}>
      {value.map((item, index) => (
        <div key={index} className={styles.item}>
          {children(item, (next) => onValue(value.with(index, next)), String(index + 1))}
          <IconButton
            label={`Remove ${noun} ${String(index + 1)}`}
            icon={<X />}
            className={styles.editing}
            onClick={() => onValue(value.toSpliced(index, 1))}
          />
        </div>
      ))}
      {value.length < max && (
        <Row className={styles.editing}>
          <Button size="sm" icon={<Plus />} onClick={() => onValue([...value, blank])}>
            Add {/^[aeiou]/.test(noun) ? "an" : "a"} {noun}
          </Button>
        </Row>
      )}
    </Stack>
  );
}
