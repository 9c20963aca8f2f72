// What a search finds: chats by their titles and people, and messages by their text.

import { SearchX } from "lucide-react";
import { usePagedQuery, useRefresh } from "../../data";
import { useInboxChanges } from "../../inbox/live";
import { Empty, Loaded, LoadMore, RelativeTime, Text } from "../../ui";
import { titleOf } from "../titles";
import { RailHitsDocument, RailTitlesDocument, type RailHitsQuery } from "./rail.generated";
import styles from "./Rail.module.css";
import { RailLink, SessionLink } from "./RailLink";

const KEEP = { keepPrevious: true };

export function SearchResults({ text }: { text: string }) {
  const chats = usePagedQuery(RailTitlesDocument, { text: text.trim() }, (d) => d.sessions, KEEP);
  const hits = usePagedQuery(RailHitsDocument, { text }, (d) => d.searchMessages, KEEP);
  const refresh = useRefresh();
  useInboxChanges(({ removedSessionId }) => {
    if (removedSessionId) void refresh([RailTitlesDocument, RailHitsDocument]);
  });
  const both = {
    data: chats.data && hits.data && { rows: chats.data, found: hits.data },
    error: chats.error ?? hits.error,
    refetch: () => refresh([RailTitlesDocument, RailHitsDocument]),
  };
  return (
    <div className={styles.scroller}>
      <Loaded query={both}>
        {({ rows, found }) => (
          <>
            {rows.length + found.length === 0 && (
              <Empty icon={<SearchX />} title="Nothing was found">
                Try fewer words, or other ones.
              </Empty>
            )}
            {rows.length > 0 && <h3 className={styles.group}>Chats</h3>}
            <ul aria-label="Matching chats">
              {rows.map((row) => (
                <li key={row.id}>
                  <SessionLink row={row} />
                </li>
              ))}
            </ul>
            <LoadMore query={chats} />
            {found.length > 0 && <h3 className={styles.group}>Messages</h3>}
            <ul aria-label="Matching messages">
              {found.map((hit) => (
                <Hit key={hit.message.id} {...hit} />
              ))}
            </ul>
            <LoadMore query={hits} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function Hit({ session, message, snippet }: RailHitsQuery["searchMessages"]["nodes"][number]) {
  return (
    <li>
      <RailLink target={{ sessionId: session.id }}>
        <span className={styles.lines}>
          <span className={styles.line}>
            <Text truncate className={styles.grow}>
              {titleOf(session)}
            </Text>
            <RelativeTime value={message.createdAt} className={styles.time} />
          </span>
          <Text muted small className={styles.snippet}>
            {snippet.cutBefore && "…"}
            {snippet.parts.map(({ text, isMatch }, place) =>
              isMatch ? <mark key={place}>{text}</mark> : text,
            )}
            {snippet.cutAfter && "…"}
          </Text>
        </span>
      </RailLink>
    </li>
  );
}
