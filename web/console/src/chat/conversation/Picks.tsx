// The fields of records that a message points at.

import type { Message } from "@antiphon/client";
import { TextQuote } from "lucide-react";
import { Link } from "wouter";
import { recordPath, recordTitle } from "../../records/names";
import { Chip } from "./Files";
import styles from "./Files.module.css";
import { isBlank } from "./Plainly";

const SHOWN_CHARACTERS = 80;

function brief(value: unknown): string {
  if (isBlank(value)) return "Empty";
  const text =
    typeof value === "string"
      ? value
      : Array.isArray(value)
        ? value.join(", ")
        : JSON.stringify(value);
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}

export function MessagePicks({ message: { picks } }: { message: Message }) {
  return (
    picks.length > 0 && (
      <div className={styles.files}>
        {picks.map(({ record, name, value, unsaved }, index) => (
          <Chip
            key={index}
            icon={<TextQuote />}
            name={<Link href={recordPath(record.id)}>{`${name} of ${recordTitle(record)}`}</Link>}
            detail={`${brief(value)}${unsaved ? " (not saved)" : ""}`}
          />
        ))}
      </div>
    )
  );
}
