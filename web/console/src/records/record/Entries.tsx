// A paged list of what people and their agents have done to a record.

import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import { useViewer } from "../../data";
import { Avatar, Card, Loaded, LoadMore, RelativeTime, Row, Text, type Loadable } from "../../ui";
import styles from "../records.module.css";
import type { RecordActorFragment } from "./record.generated";

interface Props<Entry> {
  label: string;
  query: Loadable<Entry[]> & ComponentProps<typeof LoadMore>["query"];
  empty: ReactNode;
  children: (entry: Entry) => ReactNode;
}

export function Entries<Entry extends { id: string }>({
  label,
  query,
  empty,
  children,
}: Props<Entry>) {
  return (
    <Card>
      <Loaded query={query}>
        {(entries) =>
          entries.length === 0 ? (
            empty
          ) : (
            <ul aria-label={label} className={styles.entries}>
              {entries.map((entry) => (
                <li key={entry.id} className={styles.entry}>
                  {children(entry)}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      <LoadMore query={query} />
    </Card>
  );
}

interface BylineProps {
  person: { name: string } | null;
  definition: RecordActorFragment | null;
  /** It was an agent, though perhaps none with a name that the viewer can see. */
  byAgent?: boolean;
  /** What they did, as in "changed it". */
  deed?: string;
  time: string;
}

export function Byline({ person, definition, byAgent, deed, time }: BylineProps) {
  const opens = useViewer().can("definitions:read");
  const name = person?.name ?? "The application";
  const kind = definition?.__typename.toLowerCase() ?? "";
  return (
    <Row>
      <Avatar name={name} size={24} />
      <span className={styles.words}>
        <Text strong>{name}</Text> {deed} {byAgent && !definition && "through an agent "}
        {definition && (
          <>
            through the {kind}{" "}
            {opens ? (
              <Link href={`/${kind}s/${definition.id}`}>{definition.name}</Link>
            ) : (
              definition.name
            )}{" "}
          </>
        )}
        <Text muted small>
          <RelativeTime value={time} />
        </Text>
      </span>
    </Row>
  );
}
