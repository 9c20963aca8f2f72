// The client, the cache and the viewer of one account. A new key for it keeps the pages as they are.

import { createClient } from "@antiphon/client";
import { AntiphonProvider } from "@antiphon/client/react";
import { QueryClientProvider } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";
import { createQueryClient, useQuery } from "../data/queries";
import { ViewerContext } from "../data/viewer";
import { ConsoleViewerDocument } from "../data/viewer.generated";
import { InboxProvider } from "../inbox/live";
import { ActivityProvider } from "../monitoring/live";
import { Loaded } from "../ui";
import { ChatPlaceProvider } from "./chatPlace";
import { ConnectionBanner } from "./ConnectionBanner";
import { API } from "./credential";
import { Layout } from "./Layout";
import styles from "./Layout.module.css";
import { PointingProvider } from "./pointing";

export function SignedIn({ apiKey }: { apiKey: string }) {
  const [queries] = useState(createQueryClient);
  const [refusedKey, setRefusedKey] = useState<string>();
  const client = useMemo(
    () =>
      createClient({
        url: API,
        getToken({ forceRefresh }) {
          if (forceRefresh) setRefusedKey(apiKey); // the console has no way to get another
          return apiKey;
        },
      }),
    [apiKey],
  );
  useEffect(() => {
    void queries.invalidateQueries();
  }, [queries, client]);
  return (
    <AntiphonProvider client={client}>
      <QueryClientProvider client={queries}>
        <div className={styles.window}>
          <ConnectionBanner refused={refusedKey === apiKey} />
          <WithViewer />
        </div>
      </QueryClientProvider>
    </AntiphonProvider>
  );
}

function WithViewer() {
  const query = useQuery(ConsoleViewerDocument, {});
  return (
    <Loaded query={query}>
      {({ viewer }) => (
        <ViewerContext value={viewer}>
          <InboxProvider>
            <ActivityProvider>
              <ChatPlaceProvider>
                <PointingProvider>
                  <Layout />
                </PointingProvider>
              </ChatPlaceProvider>
            </ActivityProvider>
          </InboxProvider>
        </ViewerContext>
      )}
    </Loaded>
  );
}
