// The MCP servers of an access request, each connected where it stands.

import type { SetupRequest } from "@antiphon/client";
import { useClient } from "@antiphon/client/react";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useQuery, useRefresh } from "../../../data";
import { SecretInput } from "../../../settings/parts/SecretInput";
import { Badge, Button, Callout, Field, Form, Loaded, Row, Text } from "../../../ui";
import * as api from "./cards.generated";
import styles from "./cards.module.css";

type Item = SetupRequest["items"][number];

/** Nothing is pushed when another tab finishes signing in. */
const POLL_MS = 2000;

const itemsOf = (data: api.CardServersQuery | undefined) =>
  data?.node?.__typename === "SetupRequest" ? data.node.items : [];

export function useServers({ id, items }: SetupRequest) {
  const enabled = items.some(({ kind }) => kind === "MCP_SERVER");
  const query = useQuery(api.CardServersDocument, { id }, { enabled, refetchInterval: POLL_MS });
  const ready = itemsOf(query.data).filter(({ mcpServer }) => mcpServer?.status === "READY");
  return { query, connected: ready.length };
}

export function Audience({ item }: { item: Item }) {
  const holder = item.definitionName ? `Kept with “${item.definitionName}”. ` : "";
  const words = item.audience
    .split("`")
    .map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
  return (
    <>
      {holder}Who can use it: {words}
    </>
  );
}

interface Props {
  request: SetupRequest;
  query: ReturnType<typeof useServers>["query"];
}

export function Servers({ request, query }: Props) {
  const wanted = request.items.filter(({ kind }) => kind === "MCP_SERVER");
  if (!wanted.length) return null;
  return (
    <Loaded query={query}>
      {(data) =>
        wanted.map((item) => {
          const now = itemsOf(data).find(({ itemId }) => itemId === item.itemId);
          return now && <Server key={item.itemId} item={item} now={now} />;
        })
      }
    </Loaded>
  );
}

function Server({ item, now }: { item: Item; now: api.CardServerItemFragment }) {
  const { catalogEntry: entry, mcpServer: server } = now;
  const client = useClient();
  const refresh = useRefresh();
  const [typed, setTyped] = useState<Partial<Record<string, string>>>({});
  const ready = server?.status === "READY";
  const names =
    entry?.credential === "HEADERS" && server?.status !== "DISCONNECTED" ? entry.headerNames : [];

  /** Gives the address at which to sign in, if that is the next step. */
  async function advance() {
    const headers = names.length
      ? names.map((name) => ({ name, value: typed[name] ?? "" }))
      : undefined;
    let current: Pick<NonNullable<typeof server>, "id" | "status"> | null = server;
    if (!current) {
      const input = { catalogId: entry?.catalogId, shared: item.scope === "WORKSPACE", headers };
      current = (await client.request(api.CardAddServerDocument, { input })).addMcpServer.server;
    } else if (headers) {
      await client.request(api.CardUpdateServerDocument, {
        input: { serverId: current.id, headers },
      });
    } else if (current.status !== "NEEDS_AUTHORIZATION") {
      await client.request(api.CardReconnectServerDocument, { input: { serverId: current.id } });
    }
    setTyped({});
    if (current.status !== "NEEDS_AUTHORIZATION" || entry?.credential !== "OAUTH") return null;
    const input = { serverId: current.id };
    const { authorizeMcpServer } = await client.request(api.CardAuthorizeServerDocument, { input });
    window.open(authorizeMcpServer.authorizationUrl, "_blank", "noopener,noreferrer");
    return authorizeMcpServer.authorizationUrl;
  }
  const connect = useMutation({
    mutationFn: advance,
    onSettled: () => refresh([api.CardServersDocument]),
    gcTime: 0,
  });

  return (
    <Form
      aria-label={item.name}
      className={styles.server}
      error={ready ? null : connect.error}
      onSubmit={() => connect.mutate()}
    >
      <div>
        <Row between>
          <Text strong>{item.name}</Text>
          {ready && <Badge tone="success">Connected</Badge>}
        </Row>
        <p>{entry?.description}</p>
        <p className={styles.muted}>
          <Audience item={item} />
        </p>
      </div>
      {!ready && !entry && <Callout>This server is no longer on offer to you.</Callout>}
      {!ready && entry && (
        <>
          {server?.status === "BROKEN" && <Callout tone="warning">{server.problem}</Callout>}
          {names.map((name) => (
            <Field key={name} label={name} hint="The header’s whole value.">
              <SecretInput
                required
                value={typed[name] ?? ""}
                onValue={(value) => setTyped({ ...typed, [name]: value })}
              />
            </Field>
          ))}
          <Row wrap>
            <Button type="submit" loading={connect.isPending}>
              {entry.credential === "OAUTH" ? "Sign in" : "Connect"}
            </Button>
            {connect.data && (
              <Text muted small role="status">
                Finish in the other tab. If none opened,{" "}
                <a href={connect.data} target="_blank" rel="noopener noreferrer">
                  open it here
                </a>
                .
              </Text>
            )}
          </Row>
        </>
      )}
    </Form>
  );
}
