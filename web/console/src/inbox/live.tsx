// The console's one subscription to the inbox.

import { useSubscription } from "@antiphon/client/react";
import { createContext, useEffect, useEffectEvent, useRef, useState, type ReactNode } from "react";
import { useRefresh, useViewer } from "../data";
import { useProvided } from "../ui";
import {
  InboxChangesDocument,
  InboxNotificationsDocument,
  type InboxChangesSubscription,
} from "./inbox.generated";

export type InboxChange = InboxChangesSubscription["inboxChanged"];
type Listener = (change: InboxChange) => void;

const NOTHING = { attentionCount: 0, unreadNotificationCount: 0 };
const Counts = createContext<InboxChange["inbox"] | null>(null);
const Listeners = createContext<Set<Listener> | null>(null);

export function InboxProvider({ children }: { children: ReactNode }) {
  const [counts, setCounts] = useState(NOTHING);
  const [listeners] = useState(() => new Set<Listener>());
  const started = useRef(false);
  const refresh = useRefresh();
  useSubscription(InboxChangesDocument, useViewer().member && {}, {
    resumed: () => (started.current = false),
    error() {
      started.current = false;
      void refresh(); // if the key was revoked, their refusal brings up the banner
    },
    next({ inboxChanged: change }) {
      // The stream has no replay, so whatever was read before it began may be out of date.
      if (!started.current) void refresh();
      else if (change.notification ?? change.removedSessionId)
        void refresh([InboxNotificationsDocument]);
      started.current = true;
      setCounts(change.inbox);
      for (const listener of listeners) listener(change);
    },
  });
  return (
    <Listeners value={listeners}>
      <Counts value={counts}>{children}</Counts>
    </Listeners>
  );
}

/** The live counts of unread chats and notifications. */
export function useInbox() {
  return useProvided(Counts);
}

/** Hears every frame. After a gap in the stream, all queries are reloaded without your help. */
export function useInboxChanges(listener: Listener) {
  const listeners = useProvided(Listeners);
  const hear = useEffectEvent(listener);
  useEffect(() => {
    const own: Listener = (change) => hear(change);
    listeners.add(own);
    return () => void listeners.delete(own);
  }, [listeners]);
}
