// The rows of the rail.

import { CornerDownRight, Hash, Users } from "lucide-react";
import { createContext, use, type MouseEvent, type ReactNode } from "react";
import { chatPath, useChatPlace, type ChatTarget } from "../../shell/chatPlace";
import { Badge, cx, RelativeTime, StatusDot, Text, VisuallyHidden } from "../../ui";
import { withoutMarks } from "../preview";
import { SessionStatus } from "../SessionStatus";
import { titleOf } from "../titles";
import styles from "./Rail.module.css";
import type { Row } from "./rows";

/** What opens a chat from the rail. A drawer also closes itself. */
export const OpenChat = createContext<(target: ChatTarget) => void>(() => undefined);

interface Props {
  target: ChatTarget;
  current?: boolean;
  className?: string | undefined;
  children: ReactNode;
}

/** A true link, for a new tab's sake, whose plain click stays in the page or the panel. */
export function RailLink({ target, current, className, children }: Props) {
  const open = use(OpenChat);
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    open(target);
  }
  return (
    <a
      href={chatPath(target)}
      className={cx(styles.link, className)}
      aria-current={current ? "page" : undefined}
      onClick={follow}
    >
      {children}
    </a>
  );
}

export function SessionLink({
  row,
  isNested,
  failed,
}: {
  row: Row;
  isNested?: boolean;
  failed?: boolean;
}) {
  const current = useChatPlace().shownSessionId === row.id;
  const invited = row.invitation?.opened === false;
  return (
    <RailLink target={{ sessionId: row.id }} current={current}>
      {isNested && <CornerDownRight className={styles.kind} role="img" aria-label="Fork" />}
      <span className={styles.lines}>
        <span className={styles.line}>
          {row.isSpace ? (
            <Hash className={styles.kind} role="img" aria-label="Space" />
          ) : (
            row.participantCount > 1 && (
              <Users className={styles.kind} role="img" aria-label="Shared" />
            )
          )}
          <Text truncate className={cx(styles.grow, row.unread && styles.unread)}>
            {titleOf(row)}
          </Text>
          {row.archived && <VisuallyHidden>Archived</VisuallyHidden>}
          <RelativeTime value={row.lastActivityAt} className={styles.time} />
        </span>
        <span className={styles.line}>
          <Text truncate muted small className={styles.grow}>
            {withoutMarks(row.preview ?? "No messages yet")}
          </Text>
          <SessionStatus phase={row.phase} parkedOn={row.parkedOn} failed={failed} />
          {invited && <Badge tone="accent">Invited</Badge>}
          {row.unread && !invited && <StatusDot tone="accent" label="Unread" />}
        </span>
      </span>
    </RailLink>
  );
}
