// Form state, and the inputs that several sections share.

import { X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button, Checkbox, cx, IconButton, MemberPicker, Row } from "../../ui";
import styles from "./parts.module.css";

/** A form's values, and `bind(name)`, which gives a control its `value` and `onValue`. */
export function useFields<Values extends object>(initial: Values) {
  const [values, setValues] = useState(initial);
  const bind = <Name extends keyof Values>(name: Name) => ({
    value: values[name],
    onValue: (value: Values[Name]) => setValues((old) => ({ ...old, [name]: value })),
  });
  return [values, bind] as const;
}

/** The items of a list that was typed with commas or spaces between them. */
export const wordsOf = (text: string) => text.split(/[\s,]+/).filter(Boolean);

/** Any number of several. */
export function Choices<T extends string>({
  legend,
  compact,
  options,
  value,
  onValue,
}: {
  legend: string;
  /** Puts several on a line. */
  compact?: boolean;
  options: readonly { value: T; label: string; hint?: ReactNode; disabled?: boolean }[];
  value: T[];
  onValue: (value: T[]) => void;
}) {
  return (
    <fieldset className={cx(styles.choices, compact && styles.compact)}>
      <legend>{legend}</legend>
      {options.map(({ value: choice, ...option }) => (
        <Checkbox
          key={choice}
          {...option}
          checked={value.includes(choice)}
          onValue={(on) => onValue(on ? [...value, choice] : value.filter((v) => v !== choice))}
        />
      ))}
    </fieldset>
  );
}

export interface Person {
  id: string;
  name: string;
}

/** One member, or none. It needs `members:read`. */
export function PersonChoice({
  placeholder,
  value,
  onValue,
}: {
  placeholder: string;
  value: Person | undefined;
  onValue: (person: Person | undefined) => void;
}) {
  return (
    <Row gap={1}>
      <MemberPicker
        label={placeholder}
        trigger={<Button>{value?.name ?? placeholder}</Button>}
        onPick={onValue}
      />
      {value && (
        <IconButton label={`Clear ${value.name}`} icon={<X />} onClick={() => onValue(undefined)} />
      )}
    </Row>
  );
}
