// Three ways to choose a view: panels, routes, and a compact switch.

import { Tabs as Radix, ToggleGroup } from "radix-ui";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Option } from "./Field";
import styles from "./Tabs.module.css";

interface Props<T extends string> {
  label: string;
  value: T;
  options: readonly Option<T>[];
  onValue: (value: T) => void;
}

function choose<T extends string>({ options, onValue }: Props<T>) {
  return (value: string) => {
    const chosen = options.find((option) => option.value === value);
    if (chosen) onValue(chosen.value);
  };
}

/** `children` is the panel of the current `value`. */
export function Tabs<T extends string>(props: Props<T> & { children: ReactNode }) {
  return (
    <Radix.Root value={props.value} onValueChange={choose(props)}>
      <Radix.List aria-label={props.label} className={styles.tabs}>
        {props.options.map(({ value, label, icon, disabled }) => (
          <Radix.Trigger key={value} value={value} disabled={disabled} className={styles.tab}>
            {icon}
            {label}
          </Radix.Trigger>
        ))}
      </Radix.List>
      <Radix.Content value={props.value} className={styles.panel}>
        {props.children}
      </Radix.Content>
    </Radix.Root>
  );
}

/** Tabs that are links. The one with the longest matching `href` is current. */
export function NavTabs({
  label,
  links,
}: {
  label: string;
  links: readonly { href: string; label: string }[];
}) {
  const [location] = useLocation();
  const [current] = links
    .filter(({ href }) => `${location}/`.startsWith(`${href}/`))
    .sort((a, b) => b.href.length - a.href.length);
  return (
    <nav aria-label={label} className={styles.tabs}>
      {links.map((link) => (
        <Link
          key={link.href}
          href={link.href}
          className={styles.tab}
          aria-current={link === current ? "page" : undefined}
        >
          {link.label}
        </Link>
      ))}
    </nav>
  );
}

export function Segmented<T extends string>(props: Props<T>) {
  return (
    <ToggleGroup.Root
      type="single"
      aria-label={props.label}
      className={styles.segments}
      value={props.value}
      onValueChange={choose(props)}
    >
      {props.options.map(({ value, label, icon, disabled }) => (
        <ToggleGroup.Item key={value} value={value} disabled={disabled} className={styles.segment}>
          {icon}
          {label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}
