// The list of chats, agents and runs, with its search.

import { SquarePen } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useViewer } from "../../data";
import type { ChatTarget } from "../../shell/chatPlace";
import { IconButton, SearchInput, Segmented, shortcutLabel, useDebounced } from "../../ui";
import { ImportButton } from "./ImportButton";
import { Agents, Chats, Runs } from "./lists";
import styles from "./Rail.module.css";
import { OpenChat } from "./RailLink";
import type { Scope } from "./rows";
import { SearchResults } from "./SearchResults";

interface Props {
  onOpen: (target: ChatTarget) => void;
  /** More buttons for its heading. */
  controls?: ReactNode;
}

export function Rail({ onOpen, controls }: Props) {
  const { can } = useViewer();
  const [section, setSection] = useState<"chats" | "agents" | "runs">("chats");
  const [scope, setScope] = useState<Scope>("ALL");
  const [typed, setTyped] = useState("");
  const text = useDebounced(typed);
  const sections = [
    { value: "chats", label: "Chats" } as const,
    ...(can("chat") ? [{ value: "agents", label: "Agents" } as const] : []),
    ...(can("definitions:read") ? [{ value: "runs", label: "Runs" } as const] : []),
  ];
  return (
    <nav aria-label="Chats" className={styles.rail}>
      <div className={styles.heading}>
        <h2 className={styles.grow}>Chat</h2>
        {can("chat") && (
          <>
            <ImportButton onImported={(sessionId) => onOpen({ sessionId })} />
            <IconButton
              size="sm"
              label="New chat"
              shortcut={shortcutLabel("o")}
              icon={<SquarePen />}
              onClick={() => onOpen({})}
            />
          </>
        )}
        {controls}
      </div>
      <SearchInput
        label="Search chats"
        className={styles.inset}
        maxLength={200}
        value={typed}
        onValue={setTyped}
      />
      <OpenChat value={onOpen}>
        {typed.trim() && text.trim() ? (
          <SearchResults text={text} />
        ) : (
          <>
            {sections.length > 1 && (
              <div className={styles.sections}>
                <Segmented label="List" value={section} options={sections} onValue={setSection} />
              </div>
            )}
            {section === "chats" && <Chats scope={scope} onScope={setScope} />}
            {section === "agents" && <Agents />}
            {section === "runs" && <Runs />}
          </>
        )}
      </OpenChat>
    </nav>
  );
}
