// What goes in a Field. Outside one, give each an `aria-label`.

import { ChevronDown, Search } from "lucide-react";
import { Switch as RadixSwitch } from "radix-ui";
import { useId, type ComponentProps, type ReactNode } from "react";
import { cx } from "./cx";
import { useFieldControl, type Option } from "./Field";
import styles from "./Field.module.css";

/** Every control reports its new value through `onValue`. */
interface Text {
  onValue?: (value: string) => void;
  mono?: boolean;
}

export function Input({ onValue, mono, className, ...rest }: ComponentProps<"input"> & Text) {
  return (
    <input
      className={cx(styles.control, mono && styles.mono, className)}
      onChange={(event) => onValue?.(event.target.value)}
      {...useFieldControl()}
      {...rest}
    />
  );
}

/** Grows with its text, where the browser can do that. */
export function Textarea({
  onValue,
  mono,
  className,
  rows = 3,
  ...rest
}: ComponentProps<"textarea"> & Text) {
  return (
    <textarea
      className={cx(styles.control, styles.textarea, mono && styles.mono, className)}
      rows={rows}
      style={{ minHeight: `calc(${String(rows)}lh + 16px)` }}
      onChange={(event) => onValue?.(event.target.value)}
      {...useFieldControl()}
      {...rest}
    />
  );
}

export function SearchInput({
  label,
  className,
  ...rest
}: ComponentProps<"input"> & Text & { label: string }) {
  return (
    <div className={cx(styles.search, className)}>
      <Search />
      <Input type="search" aria-label={label} placeholder={label} {...rest} />
    </div>
  );
}

interface SelectProps<T extends string> extends Omit<ComponentProps<"select">, "value"> {
  value: T;
  options: readonly Option<T>[];
  onValue: (value: T) => void;
}

export function Select<T extends string>({ options, onValue, className, ...rest }: SelectProps<T>) {
  return (
    <div className={cx(styles.select, className)}>
      <select
        className={styles.control}
        {...useFieldControl()}
        {...rest}
        onChange={(event) => {
          const chosen = options[event.target.selectedIndex];
          if (chosen) onValue(chosen.value);
        }}
      >
        {options.map(({ value, label, disabled }) => (
          <option key={value} value={value} disabled={disabled}>
            {label}
          </option>
        ))}
      </select>
      <ChevronDown />
    </div>
  );
}

interface ToggleProps {
  label: string;
  /** Keeps the label for screen readers only, as in a table. */
  hideLabel?: boolean;
  hint?: ReactNode;
  checked: boolean;
  onValue: (checked: boolean) => void;
  disabled?: boolean;
}

/** For a setting that is on or off. It has its own label, and needs no Field. */
export function Switch(props: ToggleProps) {
  return (
    <Toggle
      {...props}
      control={(common) => (
        <RadixSwitch.Root className={styles.switch} onCheckedChange={props.onValue} {...common}>
          <RadixSwitch.Thumb className={styles.thumb} />
        </RadixSwitch.Root>
      )}
    />
  );
}

export function Checkbox(props: ToggleProps) {
  return (
    <Toggle
      {...props}
      control={(common) => (
        <input
          type="checkbox"
          className={styles.checkbox}
          onChange={(event) => {
            props.onValue(event.target.checked);
          }}
          {...common}
        />
      )}
    />
  );
}

function Toggle({
  label,
  hideLabel,
  hint,
  checked,
  disabled = false,
  control,
}: ToggleProps & {
  control: (common: { id: string; checked: boolean; disabled: boolean }) => ReactNode;
}) {
  const id = useId();
  const common = {
    id,
    checked,
    disabled,
    ...(hideLabel ? { "aria-label": label } : { "aria-describedby": `${id}-hint` }),
  };
  return (
    <div className={styles.toggle}>
      {control(common)}
      {!hideLabel && (
        <div>
          <label htmlFor={id}>{label}</label>
          <p id={`${id}-hint`} className={styles.hint}>
            {hint}
          </p>
        </div>
      )}
    </div>
  );
}
