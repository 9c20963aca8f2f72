// A chat with Relay. graphql-sse carries every operation, and reconnects by itself.
import { createClient } from "graphql-sse";
import { Suspense, useMemo, useReducer, useState } from "react";
import {
  RelayEnvironmentProvider,
  graphql,
  useLazyLoadQuery,
  useMutation,
  useSubscription,
} from "react-relay";
import { Environment, Network, Observable } from "relay-runtime";

import { Conversation, NOTHING_YET, applyEvent } from "../conversation.jsx";

const HISTORY = graphql`
  query ChatHistoryQuery($sessionId: ID!) {
    session(id: $sessionId) @required(action: THROW) {
      messages { afterSeq nodes { id position role text removed } }
    }
  }
`;
const SEND = graphql`
  mutation ChatSendMutation($input: SendMessageInput!) {
    sendMessage(input: $input) { afterSeq }
  }
`;
const EVENTS = graphql`
  subscription ChatEventsSubscription($sessionId: ID!, $afterSeq: Int!) {
    sessionEvents(sessionId: $sessionId, afterSeq: $afterSeq) {
      __typename
      ... on TextDelta { text reset }
      ... on MessageStored { message { id position role text removed } }
      ... on TurnEnded { turn { error { message } } }
    }
  }
`;

function Chat({ sessionId }) {
  const { afterSeq, nodes } = useLazyLoadQuery(HISTORY, { sessionId }).session.messages;
  const [send] = useMutation(SEND);
  const [live, apply] = useReducer(applyEvent, NOTHING_YET);
  const [error, onError] = useState(null);
  useSubscription(
    useMemo(
      () => ({
        subscription: EVENTS,
        variables: { sessionId, afterSeq },
        onNext: (data) => apply(data.sessionEvents),
        onError,
      }),
      [sessionId, afterSeq],
    ),
  );

  const onSend = (message) =>
    new Promise((onCompleted, onError) =>
      send({ variables: { input: { sessionId, ...message } }, onCompleted, onError }),
    );
  return <Conversation history={nodes} live={live} error={error} onSend={onSend} />;
}

function connect(url, headers) {
  const client = createClient({ url, headers });
  const execute = ({ text }, variables) =>
    Observable.create((sink) => client.subscribe({ query: text, variables }, sink));
  return new Environment({ network: Network.create(execute, execute) });
}

/** As usual with Relay, a failed query goes to your error boundary. */
export default function App({ url, token, sessionId }) {
  const environment = useMemo(
    () => connect(`${url}/graphql`, { authorization: `Bearer ${token}` }),
    [url, token],
  );
  return (
    <RelayEnvironmentProvider environment={environment}>
      <Suspense fallback={<p>Loading…</p>}>
        <Chat key={sessionId} sessionId={sessionId} />
      </Suspense>
    </RelayEnvironmentProvider>
  );
}
