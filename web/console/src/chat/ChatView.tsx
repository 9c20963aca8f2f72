// A conversation with its header and inspector, for the page and the panel alike.

import { Info } from "lucide-react";
import { lazy, useRef, useState, type ReactNode } from "react";
import { Boundary } from "../shell/Boundary";
import type { ChatTarget } from "../shell/chatPlace";
import { Button, IconButton } from "../ui";
import styles from "./Chat.module.css";
import { Conversation } from "./conversation/Conversation";
import { useSessionDetails } from "./details";
import header from "./header/Header.module.css";
import { SessionHeader } from "./header/SessionHeader";
import { InvitationNote } from "./sharing/InvitationNote";
import { titleOf } from "./titles";

const Inspector = lazy(() => import("./inspector/Inspector"));

interface Props {
  target: ChatTarget;
  onStarted: (sessionId: string) => void;
  /** A page names the browser's tab. */
  isPage?: boolean;
  /** Buttons for the header's start and end. */
  leading: ReactNode;
  controls: ReactNode;
}

export function ChatView({ target, onStarted, isPage, leading, controls }: Props) {
  const query = useSessionDetails(target.sessionId);
  // By id, so that where it covers the conversation, another chat does not open hidden.
  const [inspectedId, inspect] = useState<string>();
  const toggle = useRef<HTMLButtonElement>(null);
  const session = query.data?.session;
  const inspecting = session?.id === inspectedId;
  const title = session ? titleOf(session) : target.sessionId ? "Chat" : "New chat";
  return (
    <div className={styles.view}>
      {isPage && <title>{`${title} · Antiphon`}</title>}
      <header className={header.header}>
        {leading}
        {session ? (
          <SessionHeader key={session.id} session={session} />
        ) : (
          <h1 className={header.title}>{title}</h1>
        )}
        {query.error && !session && (
          <Button size="sm" loading={query.isFetching} onClick={() => void query.refetch()}>
            Load its details
          </Button>
        )}
        {session && (
          <IconButton
            ref={toggle}
            size="sm"
            label="Inspector"
            aria-pressed={inspecting}
            icon={<Info />}
            onClick={() => inspect(inspecting ? undefined : session.id)}
          />
        )}
        {controls}
      </header>
      <div className={styles.body}>
        <div className={styles.conversation}>
          {session && <InvitationNote session={session} />}
          <Conversation
            sessionId={target.sessionId ?? null}
            agentId={target.agentId}
            subjectId={target.subjectId}
            onStarted={onStarted}
          />
        </div>
        {session && inspecting && (
          <section aria-label="Inspector" className={styles.inspector}>
            <Boundary>
              <Inspector
                session={session}
                onClose={() => {
                  inspect(undefined);
                  toggle.current?.focus();
                }}
              />
            </Boundary>
          </section>
        )}
      </div>
    </div>
  );
}
