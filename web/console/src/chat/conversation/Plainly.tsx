// Any JSON, in words and lists.

import { Facts, humanize, Text } from "../../ui";
import { asList, isObject } from "./json";
import styles from "./Plainly.module.css";

/** `toolGroups` as "Tool groups". */
export const labelOf = (key: string) => humanize(key.replace(/(?<=[a-z])[A-Z]/g, " $&"));

export function isBlank(value: unknown): boolean {
  const parts = typeof value === "object" && value ? Object.keys(value) : undefined;
  return parts ? !parts.length : value === null || value === undefined || value === "";
}

/** Below `depth`, keys are likely to be someone's own, and are shown exactly. */
export function Plainly({ value, depth = 1 }: { value: unknown; depth?: number }) {
  if (isBlank(value)) return <Text muted>None</Text>;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "string") return <span className={styles.text}>{value}</span>;
  if (typeof value === "number")
    return value.toLocaleString(undefined, { maximumFractionDigits: 20 });
  const list = asList(value);
  if (list.length && list.every((each) => typeof each === "string")) return list.join(", ");
  if (!depth) return <code>{JSON.stringify(value)}</code>;
  if (isObject(value)) {
    const given = Object.entries(value).filter(([, each]) => !isBlank(each));
    const facts = given.map(
      ([key, each]) => [labelOf(key), <Plainly value={each} depth={depth - 1} />] as const,
    );
    return <Facts items={Object.fromEntries(facts)} />;
  }
  return (
    <ul className={styles.list}>
      {list.map((each, index) => (
        <li key={index}>
          <Plainly value={each} depth={depth} />
        </li>
      ))}
    </ul>
  );
}
