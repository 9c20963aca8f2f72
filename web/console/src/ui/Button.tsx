// Buttons, and links that look like them.

import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import styles from "./Button.module.css";
import { cx } from "./cx";
import { Spinner } from "./Spinner";
import { Tooltip } from "./Tooltip";

interface Look {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  size?: "sm" | "md";
  icon?: ReactNode;
}

export interface ButtonProps extends Look, ComponentProps<"button"> {
  /** Shows a spinner and ignores presses. Unlike `disabled`, it keeps the focus. */
  loading?: boolean;
}

export function Button({
  variant = "secondary",
  size = "md",
  icon,
  loading,
  className,
  children,
  onClick,
  ...rest
}: ButtonProps) {
  return (
    <button
      type="button"
      className={cx(styles.button, styles[variant], styles[size], className)}
      aria-disabled={loading}
      onClick={
        loading
          ? (event) => {
              event.preventDefault();
            }
          : onClick
      }
      {...rest}
    >
      {loading ? <Spinner /> : icon}
      {children}
    </button>
  );
}

export function LinkButton({
  variant = "secondary",
  size = "md",
  icon,
  href,
  className,
  children,
}: Look & { href: string; className?: string; children: ReactNode }) {
  return (
    <Link href={href} className={cx(styles.button, styles[variant], styles[size], className)}>
      {icon}
      {children}
    </Link>
  );
}

/** `label` is both its accessible name and its tooltip. */
export function IconButton({
  label,
  shortcut,
  className,
  ...rest
}: ButtonProps & { label: string; icon: ReactNode; shortcut?: string }) {
  return (
    <Tooltip content={label} shortcut={shortcut}>
      <Button
        variant="ghost"
        aria-label={label}
        className={cx(styles.square, className)}
        {...rest}
      />
    </Tooltip>
  );
}
