// The scrolling list of a session's messages. Only the rows in view are mounted.

import type { Message, SessionSnapshot } from "@antiphon/client";
import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useState } from "react";
import { Virtualizer } from "virtua";
import { Button, IconButton, Spinner } from "../../../ui";
import { useConversing } from "../context";
import { Answer } from "./Answer";
import { Change } from "./Change";
import { toRows, withDraft } from "./rows";
import { Said } from "./Said";
import { Tail } from "./Tail";
import styles from "./Transcript.module.css";
import { useAnchor } from "./useAnchor";
import { useFollowing } from "./useFollowing";

/** Older messages load this many pixels before the top comes into view. */
const LOAD_AHEAD = 800;

export function Transcript({ chat }: { chat: SessionSnapshot }) {
  const { store, session, myId } = useConversing();
  const { messages, hasOlder, draft, notices } = chat;
  const { scroller, content, atEnd, follows, toEnd } = useFollowing();
  const { note, hold } = useAnchor(scroller, "[data-row]", follows);
  const stored = useMemo(() => toRows(messages, hasOlder), [messages, hasOlder]);
  const rows = withDraft(stored, draft);

  // The list holds its place from the end only when rows have come in at the start.
  const first = rows[0]?.key;
  const [seen, setSeen] = useState({ first, count: rows.length, shift: false });
  if (seen.first !== first || seen.count !== rows.length) {
    const shift = rows.findIndex(({ key }) => key === seen.first) > 0;
    setSeen({ first, count: rows.length, shift });
  }
  useLayoutEffect(hold, [hold, first]);

  const [olderFailed, setOlderFailed] = useState(false);
  function loadOlder() {
    setOlderFailed(false);
    store.loadOlder().catch(() => setOlderFailed(true));
  }
  function loadIfNearTop() {
    const element = scroller.current;
    if (!element || !hasOlder || olderFailed || element.scrollTop > LOAD_AHEAD) return;
    // On opening, the list is at its top for a moment.
    if (!atEnd || element.scrollHeight < element.clientHeight + LOAD_AHEAD) loadOlder();
  }

  const sending = chat.pending.at(-1)?.clientMessageId;
  useEffect(() => {
    if (sending) toEnd();
  }, [sending, toEnd]);
  useMarkRead(atEnd && session?.phase !== "RUNNING" ? messages.at(-1) : undefined);

  const lastForeign = messages.findLast(
    ({ role, author }) => role !== "SYSTEM" && author?.id !== myId,
  );
  const lastOthers = messages.findLast(
    ({ role, author }) => role === "USER" && author?.id !== myId,
  );
  const after = (message: Message, other: Message | undefined) =>
    Number(message.position) > (other?.position ?? -1);

  return (
    <div className={styles.transcript}>
      <div
        ref={scroller}
        className={styles.scroller}
        role="region"
        aria-label="Transcript"
        tabIndex={0}
      >
        <div ref={content} className={styles.content}>
          <Virtualizer
            data={rows}
            scrollRef={scroller}
            shift={seen.shift}
            bufferSize={400}
            onScroll={() => {
              note();
              loadIfNearTop();
            }}
            onScrollEnd={loadIfNearTop}
            onResize={() => {
              hold();
              loadIfNearTop();
            }}
          >
            {(row, index) => (
              <div key={row.key} className={styles.row} data-row>
                {row.kind === "answer" ? (
                  <Answer steps={row.steps} draft={row.draft} last={index === rows.length - 1} />
                ) : row.kind === "change" ? (
                  <Change message={row.message} />
                ) : (
                  <Said
                    message={row.message}
                    unanswered={after(row.message, lastForeign)}
                    uncontested={after(row.message, lastOthers)}
                    flagged={notices.some(
                      ({ code, aboutMessageId }) =>
                        code === "POSSIBLE_INJECTION" && aboutMessageId === row.key,
                    )}
                  />
                )}
              </div>
            )}
          </Virtualizer>
          <Tail chat={chat} />
        </div>
      </div>
      {chat.loadingOlder && (
        <div className={styles.older} role="status" aria-label="Loading earlier messages">
          <Spinner />
        </div>
      )}
      {olderFailed && (
        <Button className={styles.older} size="sm" onClick={loadOlder}>
          Earlier messages did not load. Try again
        </Button>
      )}
      {!atEnd && (
        <IconButton
          className={styles.jump}
          variant="secondary"
          label="Jump to the latest"
          icon={<ArrowDown />}
          onClick={toEnd}
        />
      )}
    </div>
  );
}

/** Marks the session read once its last message is on a screen that someone can see. */
function useMarkRead(seen: Message | undefined) {
  const { store } = useConversing();
  const id = seen?.id;
  useEffect(() => {
    if (!id) return;
    const mark = () => {
      // After a failure it only stays unread.
      if (!document.hidden) store.markRead().catch(() => {});
    };
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [id, store]);
}
