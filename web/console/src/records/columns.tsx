// A table's columns for records of one type.

import type { Column } from "../ui";
import styles from "./records.module.css";
import { Value } from "./Value";
import { valueOf, type Attribute } from "./values";

export function valueColumns(attributes: readonly Attribute[]): Column<{ values: unknown }>[] {
  return attributes.map(({ key, name, type }) => ({
    header: name,
    kind: type === "NUMBER" ? "number" : undefined,
    cell: ({ values }) => (
      <div className={styles.cell}>
        <Value type={type} value={valueOf(values, key)} />
      </div>
    ),
  }));
}
