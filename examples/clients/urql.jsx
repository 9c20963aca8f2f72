// A chat with urql. graphql-sse carries the subscription, and reconnects by itself.
import { createClient } from "graphql-sse";
import { useMemo } from "react";
import {
  Client,
  Provider,
  fetchExchange,
  gql,
  subscriptionExchange,
  useMutation,
  useQuery,
  useSubscription,
} from "urql";

import { Conversation, NOTHING_YET, applyEvent } from "./conversation.jsx";

const HISTORY = gql`
  query History($sessionId: ID!) {
    session(id: $sessionId) {
      messages { afterSeq nodes { id position role text removed } }
    }
  }
`;
const SEND = gql`
  mutation Send($input: SendMessageInput!) {
    sendMessage(input: $input) { afterSeq }
  }
`;
const EVENTS = gql`
  subscription Events($sessionId: ID!, $afterSeq: Int!) {
    sessionEvents(sessionId: $sessionId, afterSeq: $afterSeq) {
      __typename
      ... on TextDelta { text reset }
      ... on MessageStored { message { id position role text removed } }
      ... on TurnEnded { turn { error { message } } }
    }
  }
`;

const fold = (live = NOTHING_YET, data) => applyEvent(live, data.sessionEvents);

function Chat({ sessionId }) {
  const [history] = useQuery({ query: HISTORY, variables: { sessionId } });
  const page = history.data?.session?.messages;
  const [, send] = useMutation(SEND);
  const [{ data: live = NOTHING_YET, error }] = useSubscription(
    { query: EVENTS, variables: { sessionId, afterSeq: page?.afterSeq }, pause: !page },
    fold,
  );

  async function onSend(message) {
    const result = await send({ input: { sessionId, ...message } });
    if (result.error) throw result.error;
  }

  if (history.fetching) return <p>Loading…</p>;
  if (!page) return <p role="alert">{history.error?.message ?? "There is no such session."}</p>;
  return <Conversation history={page.nodes} live={live} error={error} onSend={onSend} />;
}

function connect(url, headers) {
  const streams = createClient({ url, headers });
  const forwardSubscription = (request) => ({
    subscribe: (sink) => ({ unsubscribe: streams.subscribe(request, sink) }),
  });
  const exchanges = [fetchExchange, subscriptionExchange({ forwardSubscription })];
  return new Client({ url, fetchOptions: { headers }, exchanges });
}

export default function App({ url, token, sessionId }) {
  const client = useMemo(
    () => connect(`${url}/graphql`, { authorization: `Bearer ${token}` }),
    [url, token],
  );
  return (
    <Provider value={client}>
      <Chat key={sessionId} sessionId={sessionId} />
    </Provider>
  );
}
