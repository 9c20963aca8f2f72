// The list above the composer. The focus stays in the text, which names the active option.

import { Box } from "lucide-react";
import { useEffect } from "react";
import { Avatar } from "../../../ui";
import { isRecord } from "../mentions";
import styles from "./Composer.module.css";
import type { Suggestion } from "./useSuggestions";

interface Props {
  id: string;
  suggestions: readonly Suggestion[];
  active: number;
  onPick: (suggestion: Suggestion) => void;
}

export function Suggestions({ id, suggestions, active, onPick }: Props) {
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);
  return (
    <ul
      id={id}
      role="listbox"
      aria-label="Suggestions"
      tabIndex={0}
      className={styles.suggestions}
      onMouseDown={(event) => event.preventDefault()}
    >
      {suggestions.map((each, index) => (
        <li
          key={index}
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          onClick={() => onPick(each)}
        >
          {each.kind === "mention" &&
            (isRecord(each.named) ? <Box /> : <Avatar name={each.label} size={22} />)}
          <strong>{each.label}</strong> {each.hint && <code>{each.hint}</code>}{" "}
          <span>{each.detail}</span>
        </li>
      ))}
    </ul>
  );
}
