// Where the key is kept, and how it is checked.

import { createClient } from "@antiphon/client";
import { ConsoleViewerDocument } from "../data/viewer.generated";
import { store, stored } from "../ui";

export const API = "/graphql";

/** Reads `#key=` from the address, and removes it from the address and from the Back list. */
export function takeLinkedKey(): string | null {
  // A plus sign is part of a key, not a space.
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}

/** Asks the server whose key it is. */
export async function identify(key: string) {
  const client = createClient({ url: API, getToken: () => key });
  const { member, workspace } = (await client.request(ConsoleViewerDocument)).viewer;
  const name = `${member?.name ?? "a workspace key"} in ${workspace.name}`;
  return { key, account: member?.id ?? workspace.id, name };
}

export type Identity = Awaited<ReturnType<typeof identify>>;

export function signIn({ key, account }: Identity) {
  if (account !== (stored("account") ?? account)) signOut();
  store("account", account);
  store("key", key);
}

/** Forgets the key, and what else the person left in this browser, such as drafts and queries. */
export function signOut() {
  for (const storage of [localStorage, sessionStorage]) {
    for (const name of Object.keys(storage)) {
      if (/^(antiphon|graphiql):/.test(name) && !name.endsWith(":theme")) storage.removeItem(name);
    }
  }
  store("key", null);
}

/** GraphiQL reads its key from the tab's own storage. */
export function openGraphiQL(key: string) {
  sessionStorage.setItem("antiphon:key", key);
  location.assign(API);
}

/** Signing out in one tab cannot reach the copy that `openGraphiQL` left in another. */
export function dropStaleKey(event: StorageEvent) {
  if (event.key === "antiphon:key") sessionStorage.removeItem(event.key);
}
