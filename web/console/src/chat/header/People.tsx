// Who is here, and who is typing.

import { Users } from "lucide-react";
import { Avatar, Button, plural, Text, Tooltip } from "../../ui";
import styles from "./Header.module.css";
import type { Person } from "./usePresence";

const NAMED = 3;
const list = new Intl.ListFormat("en");

/** "Ann and Bo are here", or "5 people are here". */
function sentence(people: readonly Person[], doing: string): string {
  const names =
    people.length > NAMED
      ? plural(people.length, "person", "people")
      : list.format(people.map(({ name }) => name));
  return `${names || "Nobody else"} ${people.length > 1 ? "are" : "is"} ${doing}`;
}

interface Props {
  present: readonly Person[];
  count: number;
  onOpen: () => void;
}

export function People({ present, count, onOpen }: Props) {
  const typing = present.filter((person) => person.typing);
  const words = sentence(present, "here");
  return (
    <>
      <Text role="status" muted small truncate className={styles.typing}>
        {typing.length > 0 && `${sentence(typing, "typing")}…`}
      </Text>
      <Tooltip content={words}>
        <Button
          variant="ghost"
          size="sm"
          className={styles.chip}
          aria-label={`${plural(count, "person", "people")}. ${words}`}
          onClick={onOpen}
        >
          {present.length > 0 && (
            <span className={styles.faces}>
              {present.slice(0, NAMED).map((person) => (
                <span key={person.memberId} data-typing={person.typing}>
                  <Avatar name={person.name} size={22} />
                </span>
              ))}
            </span>
          )}
          <Users />
          {count}
        </Button>
      </Tooltip>
    </>
  );
}
