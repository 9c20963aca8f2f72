// The rail's three sections: chats, agents and runs.

import { Bot, ListFilter, MessageCircle, Repeat2, ScrollText } from "lucide-react";
import { useRef, useState, type ComponentProps, type ReactElement } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { usePagedQuery, useViewer } from "../../data";
import {
  AgentAvatar,
  Button,
  Empty,
  IconButton,
  Loaded,
  LoadMore,
  Menu,
  MenuChoices,
  Text,
  type Loadable,
} from "../../ui";
import { Recap } from "../conversation/dialogs/Recap";
import { useUsableAgents } from "../conversation/queries";
import { RailRunsDocument } from "./rail.generated";
import styles from "./Rail.module.css";
import { RailLink, SessionLink } from "./RailLink";
import { SCOPES, type Scope } from "./rows";
import { useLiveSessions } from "./useLiveSessions";

/** The inbox pushes only chats. */
const RUNS_REFRESH_MS = 10_000;

interface ListProps<Item> {
  query: Loadable<unknown> & ComponentProps<typeof LoadMore>["query"];
  items: readonly Item[];
  empty: ReactElement;
  children: (item: Item) => ReactElement;
}

/** Mounts only the rows in view, and loads the next page as its end comes near. */
function LongList<Item>({ query, items, empty, children }: ListProps<Item>) {
  const list = useRef<VirtualizerHandle>(null);
  function loadNearEnd(offset: number) {
    const near = list.current && offset + 2 * list.current.viewportSize > list.current.scrollSize;
    if (near && query.hasNextPage && !query.isFetchingNextPage && !query.error)
      query.fetchNextPage();
  }
  return (
    <div className={styles.scroller}>
      <Loaded query={query}>
        {() =>
          items.length === 0 ? (
            empty
          ) : (
            <Virtualizer ref={list} as="ul" item="li" data={items} onScroll={loadNearEnd}>
              {children}
            </Virtualizer>
          )
        }
      </Loaded>
      <LoadMore query={query} />
    </div>
  );
}

export function Chats({ scope, onScope }: { scope: Scope; onScope: (scope: Scope) => void }) {
  const { query, rows } = useLiveSessions(scope);
  const mayRecap = useViewer().can("chat");
  // Opening a chat marks it read, so what is new in it can be recapped only from here.
  const [recapId, setRecapId] = useState<string | null>(null);
  const label = SCOPES.find(({ value }) => value === scope)?.label ?? "";
  const trigger = (
    <Button
      variant="ghost"
      size="sm"
      icon={<ListFilter />}
      aria-label={`Showing: ${label}`}
      className={styles.scope}
    >
      {label}
    </Button>
  );
  const empty = (
    <Empty icon={<MessageCircle />} title={scope === "ALL" ? "No chats yet" : "Nothing here"}>
      {scope === "ALL" ? "Yours, and those shared with you, will be here." : "Try another filter."}
    </Empty>
  );
  return (
    <>
      <Menu align="start" trigger={trigger}>
        <MenuChoices value={scope} options={SCOPES} onChange={onScope} />
      </Menu>
      <LongList key={scope} query={query} items={rows} empty={empty}>
        {({ row, isNested }) => (
          <div key={row.id} className={styles.row}>
            <SessionLink row={row} isNested={isNested} />
            {row.unread && mayRecap && (
              <IconButton
                size="sm"
                label="Catch up"
                icon={<ScrollText />}
                onClick={() => setRecapId(row.id)}
              />
            )}
          </div>
        )}
      </LongList>
      {recapId && <Recap sessionId={recapId} scope="SINCE_READ" onClose={() => setRecapId(null)} />}
    </>
  );
}

export function Agents() {
  const { agents, query } = useUsableAgents(true);
  const empty = (
    <Empty icon={<Bot />} title="No agents yet">
      Active agents that you may chat with will be here.
    </Empty>
  );
  return (
    <LongList query={query} items={agents} empty={empty}>
      {(agent) => (
        <RailLink key={agent.id} target={{ agentId: agent.id }}>
          <AgentAvatar appearance={agent.appearance} />
          <span className={styles.lines}>
            <Text truncate>{agent.name}</Text>
            <Text truncate muted small>
              {agent.description || "Start a chat"}
            </Text>
          </span>
        </RailLink>
      )}
    </LongList>
  );
}

export function Runs() {
  const query = usePagedQuery(RailRunsDocument, {}, (data) => data.sessions, {
    refetchInterval: RUNS_REFRESH_MS,
  });
  const empty = (
    <Empty icon={<Repeat2 />} title="No runs yet">
      What routines do for you will be here.
    </Empty>
  );
  return (
    <LongList query={query} items={query.data ?? []} empty={empty}>
      {(row) => <SessionLink key={row.id} row={row} failed={row.lastTurn?.outcome === "FAILED"} />}
    </LongList>
  );
}
