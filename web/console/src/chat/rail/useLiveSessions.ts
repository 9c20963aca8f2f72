// A scope's sessions: read once, and then kept right by the inbox's pushes.

import { useState } from "react";
import { usePagedQuery, useRefresh } from "../../data";
import { useInboxChanges } from "../../inbox/live";
import { RailSessionsDocument } from "./rail.generated";
import { nested, withPushes, type Pushes, type Scope } from "./rows";

export function useLiveSessions(scope: Scope) {
  const filter = scope === "ARCHIVED" ? { archived: true } : { scope };
  const query = usePagedQuery(RailSessionsDocument, { filter }, (data) => data.sessions);
  const [pushes, setPushes] = useState<Pushes>(new Map());
  const refresh = useRefresh();

  useInboxChanges(({ session, removedSessionId, notification }) => {
    const id = session?.id ?? removedSessionId;
    if (id) {
      setPushes((all) => new Map(all).set(id, session));
      // A push does not name a fork's original, so that is read once.
      const known = pushes.has(id) || query.data?.some((row) => row.id === id);
      if (session?.forkedAtMessageId && !known) void refresh([RailSessionsDocument]);
    } else if (!notification) {
      // The stream has begun anew, so earlier pushes may have been overtaken.
      void refresh([RailSessionsDocument]).then(() =>
        setPushes((all) => new Map([...all].filter(([key, row]) => pushes.get(key) !== row))),
      );
    }
  });

  const rows = nested(withPushes(query.data ?? [], query.hasNextPage, pushes, scope));
  return { query, rows };
}
