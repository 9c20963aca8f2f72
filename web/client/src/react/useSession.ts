// A session store for a component.
import { useEffect, useState, useSyncExternalStore } from "react";
import type { Client } from "../client.js";
import { createSessionStore } from "../session/store.js";
import type { SessionOptions, SessionSnapshot, SessionStore } from "../session/types.js";
import { useClient } from "./provider.js";

/** Stores that were left with unsent messages, by session, for when the person comes back. */
const unsent = new WeakMap<Client, Map<string, SessionStore>>();

/**
 * Gives the snapshot, and the `store` for actions. Passing back the id from `onSessionStart` keeps
 * the same store; any other change of `sessionId` opens another.
 */
export function useSession(
  options: SessionOptions = {},
): SessionSnapshot & { store: SessionStore } {
  const client = useClient();
  const id = options.sessionId ?? null;
  const open = () => (id && unsent.get(client)?.get(id)) || createSessionStore(client, options);
  const [held, setHeld] = useState(() => ({ client, id, store: open() }));
  let { store } = held;
  if (held.client !== client || held.id !== id) {
    if (held.client !== client || store.getSnapshot().sessionId !== id) store = open();
    setHeld({ client, id, store });
  }

  useEffect(() => {
    store.setOptions(options);
  });
  useEffect(() => {
    const stores = unsent.get(client) ?? new Map<string, SessionStore>();
    unsent.set(client, stores);
    stores.delete(store.getSnapshot().sessionId ?? "");
    return () => {
      const { sessionId, pending } = store.getSnapshot();
      if (sessionId && pending.length) stores.set(sessionId, store);
    };
  }, [client, store]);

  return { ...useSyncExternalStore(store.subscribe, store.getSnapshot, store.getSnapshot), store };
}
