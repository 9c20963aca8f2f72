// The agent's to-do list, folded to the item that it is at.

import type { PlanItem } from "@antiphon/client";
import { ChevronDown, Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { humanize } from "../../../ui";
import styles from "./cards.module.css";

const ICONS = { PENDING: Circle, IN_PROGRESS: CircleDot, DONE: CircleCheck };

export function Plan({ items }: { items: readonly PlanItem[] }) {
  if (!items.length) return null;
  const done = items.filter(({ status }) => status === "DONE").length;
  return (
    <details className={styles.plan}>
      <summary>
        <ListChecks />
        <strong>
          Plan: {done} of {items.length} done
        </strong>
        <span>{items.find(({ status }) => status === "IN_PROGRESS")?.text}</span>
        <ChevronDown />
      </summary>
      <ol tabIndex={0} aria-label="Plan">
        {items.map(({ text, status }, index) => {
          const Icon = ICONS[status];
          return (
            <li key={index} data-status={status}>
              <Icon role="img" aria-label={humanize(status)} />
              {text}
            </li>
          );
        })}
      </ol>
    </details>
  );
}
