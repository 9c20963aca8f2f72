// Hands one client to a tree of components.
import { createContext, useContext, useSyncExternalStore, type ReactNode } from "react";
import type { Client } from "../client.js";
import type { ConnectionState } from "../socket.js";

const ClientContext = createContext<Client | null>(null);

export function AntiphonProvider({ client, children }: { client: Client; children?: ReactNode }) {
  return <ClientContext.Provider value={client}>{children}</ClientContext.Provider>;
}

export function useClient(): Client {
  const client = useContext(ClientContext);
  if (!client) throw new Error("Wrap this component in <AntiphonProvider>.");
  return client;
}

export function useConnection(): ConnectionState {
  const { subscribe, getSnapshot } = useClient().connection;
  return useSyncExternalStore(subscribe, getSnapshot, getSnapshot);
}
