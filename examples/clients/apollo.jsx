// A chat with Apollo Client. HttpLink carries the subscription too, so it needs no socket.
import { ApolloClient, HttpLink, InMemoryCache, gql } from "@apollo/client";
import { RetryLink } from "@apollo/client/link/retry";
import { ApolloProvider, useMutation, useQuery, useSubscription } from "@apollo/client/react";
import { useMemo, useReducer } from "react";

import { Conversation, NOTHING_YET, applyEvent } from "./conversation.jsx";

const HISTORY = gql`
  query History($sessionId: ID!) {
    session(id: $sessionId) {
      id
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
      ... on TextDelta { text reset }
      ... on MessageStored { message { id position role text removed } }
      ... on TurnEnded { turn { error { message } } }
    }
  }
`;

function Chat({ sessionId }) {
  const history = useQuery(HISTORY, { variables: { sessionId } });
  const page = history.data?.session?.messages;
  const [send] = useMutation(SEND);
  const [live, apply] = useReducer(applyEvent, NOTHING_YET);
  const events = useSubscription(EVENTS, {
    variables: { sessionId, afterSeq: page?.afterSeq },
    skip: !page,
    fetchPolicy: "no-cache",
    onData: ({ data: result }) => apply(result.data.sessionEvents),
  });

  if (history.loading) return <p>Loading…</p>;
  if (!page) return <p role="alert">{history.error?.message ?? "There is no such session."}</p>;
  const onSend = (message) => send({ variables: { input: { sessionId, ...message } } });
  return <Conversation history={page.nodes} live={live} error={events.error} onSend={onSend} />;
}

export default function App({ url, token, sessionId }) {
  const client = useMemo(() => {
    const headers = { authorization: `Bearer ${token}` };
    const link = new RetryLink().concat(new HttpLink({ uri: `${url}/graphql`, headers }));
    return new ApolloClient({ link, cache: new InMemoryCache() });
  }, [url, token]);
  return (
    <ApolloProvider client={client}>
      <Chat key={sessionId} sessionId={sessionId} />
    </ApolloProvider>
  );
}
