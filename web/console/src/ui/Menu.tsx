// A menu of actions or choices under a button.

import { Check } from "lucide-react";
import { DropdownMenu as Radix } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { cx } from "./cx";
import type { Option } from "./Field";
import styles from "./Floating.module.css";

interface Props extends Pick<
  Radix.DropdownMenuContentProps,
  "align" | "side" | "onCloseAutoFocus"
> {
  trigger: ReactElement;
  children: ReactNode;
}

export function Menu({ trigger, ...content }: Props) {
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          className={cx(styles.surface, styles.menu)}
          align="end"
          sideOffset={6}
          collisionPadding={8}
          {...content}
        />
      </Radix.Portal>
    </Radix.Root>
  );
}

export function MenuItem({
  icon,
  danger,
  children,
  ...rest
}: Radix.DropdownMenuItemProps & { icon?: ReactNode; danger?: boolean }) {
  return (
    <Radix.Item className={cx(styles.item, danger && styles.danger)} {...rest}>
      {icon}
      {children}
    </Radix.Item>
  );
}

export function MenuLabel({ children }: { children: ReactNode }) {
  return <Radix.Label className={styles.label}>{children}</Radix.Label>;
}

export function MenuSeparator() {
  return <Radix.Separator className={styles.separator} />;
}

/** One of several, with a tick at the chosen one. */
export function MenuChoices<T extends string>({
  value,
  options,
  onChange,
}: {
  value: T;
  options: readonly Option<T>[];
  onChange: (value: T) => void;
}) {
  return (
    <Radix.RadioGroup value={value}>
      {options.map((option) => (
        <Radix.RadioItem
          key={option.value}
          className={styles.item}
          value={option.value}
          disabled={option.disabled ?? false}
          onSelect={() => {
            onChange(option.value);
          }}
        >
          {option.icon}
          {option.label}
          <Radix.ItemIndicator className={styles.tick}>
            <Check />
          </Radix.ItemIndicator>
        </Radix.RadioItem>
      ))}
    </Radix.RadioGroup>
  );
}
