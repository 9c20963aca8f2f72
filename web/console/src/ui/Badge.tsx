// Small marks of state.

import type { ReactNode } from "react";
import styles from "./Badge.module.css";
import { cx } from "./cx";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export function Badge({
  tone = "neutral",
  dot,
  children,
}: {
  tone?: Tone;
  dot?: boolean;
  children: ReactNode;
}) {
  return (
    <span className={cx(styles.badge, styles[tone])}>
      {dot && <span className={styles.dot} />}
      {children}
    </span>
  );
}

/** `label` says in words what the colour means. */
export function StatusDot({
  tone = "neutral",
  label,
  pulse,
}: {
  tone?: Tone;
  label: string;
  pulse?: boolean;
}) {
  return (
    <span
      role="img"
      aria-label={label}
      title={label}
      className={cx(styles.dot, styles[tone], pulse && styles.pulse)}
    />
  );
}

/** A number that asks for attention. Zero shows nothing. */
export function Count({
  value,
  tone = "accent",
  className,
}: {
  value: number;
  tone?: "accent" | "danger";
  className?: string | undefined;
}) {
  return (
    value > 0 && (
      <span className={cx(styles.count, className)} data-tone={tone}>
        {value > 99 ? "99+" : value}
      </span>
    )
  );
}
