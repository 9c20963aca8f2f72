// One attribute in the form of an object type.

import { ArrowUp } from "lucide-react";
import { Field, IconButton, Input, Select, Textarea, type Option } from "../../ui";
import styles from "../records.module.css";
import { ATTRIBUTE_TYPES } from "../values";
import { hasChoices, keyOf, type EditedAttribute } from "./shapes";

interface Props {
  index: number;
  value: EditedAttribute;
  onValue: (value: EditedAttribute) => void;
  onMoveUp: () => void;
  /** The types that a reference may point to. */
  targets: readonly Option<string>[];
}

const NEEDS = [
  { value: "optional", label: "Optional" },
  { value: "required", label: "Required" },
] as const;

export function AttributeFields({ index, value, onValue, onMoveUp, targets }: Props) {
  const place = `attributes.${index}`;
  const change = (more: Partial<EditedAttribute>) => onValue({ ...value, ...more });
  return (
    <div role="group" aria-label={`Attribute ${index + 1}`} className={styles.attribute}>
      <div className={styles.settings}>
        <div className={styles.columns}>
          <Field label="Name" name={`${place}.name`}>
            <Input
              required
              maxLength={100}
              value={value.name}
              onValue={(name) => change({ name })}
            />
          </Field>
          <Field label="Key" name={`${place}.key`}>
            <Input
              mono
              required
              disabled={value.stored}
              value={keyOf(value)}
              onValue={(key) => change({ key })}
            />
          </Field>
          <Field label="Holds" name={`${place}.type`}>
            <Select
              options={ATTRIBUTE_TYPES}
              value={value.type}
              onValue={(type) => change({ type })}
            />
          </Field>
          <Field label="Value" name={`${place}.required`}>
            <Select
              options={NEEDS}
              value={value.required ? "required" : "optional"}
              onValue={(need) => change({ required: need === "required" })}
            />
          </Field>
        </div>
        {hasChoices(value) && (
          <Field label="Choices" name={`${place}.choices`} hint="One to a line.">
            <Textarea
              required
              rows={2}
              value={value.choices}
              onValue={(choices) => change({ choices })}
            />
          </Field>
        )}
        {value.type === "RECORD" && (
          <Field label="Points to" name={`${place}.target`}>
            <Select
              options={[{ value: "", label: "Any type" }, ...targets]}
              value={value.target ?? ""}
              onValue={(key) => change({ target: key || null })}
            />
          </Field>
        )}
      </div>
      <IconButton
        label={`Move attribute ${index + 1} up`}
        icon={<ArrowUp />}
        disabled={index === 0}
        onClick={onMoveUp}
      />
    </div>
  );
}
