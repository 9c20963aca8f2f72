// Follows a session to the end of a turn with a real client, as a front end would.
// Prints each result as a line of JSON, in the order in which the client handed it over.
import { createHash } from "node:crypto";

import { ApolloClient, ApolloLink, HttpLink, InMemoryCache, gql } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { createClient as createSseClient } from "graphql-sse";
import { createClient as createSocketClient } from "graphql-ws";
import WebSocket from "ws";

const { client, url, keys, query, sessionId } = JSON.parse(process.argv[2]);
const variables = { id: sessionId, after: 0 };
const notes = []; // close codes, and what each persisted request carried

// Each connection takes the next credential, as an app that fetches fresh tokens would.
const credentials = () => ({ authorization: `Bearer ${keys.length > 1 ? keys.shift() : keys[0]}` });
const retryAtOnce = async () => {};

function apollo(...links) {
  const link = ApolloLink.from([...links, new HttpLink({ uri: url, headers: credentials() })]);
  const apolloClient = new ApolloClient({ link, cache: new InMemoryCache() });
  return function subscribe(sink) {
    apolloClient
      .subscribe({ query: gql(query), variables: { ...variables }, fetchPolicy: "no-cache" })
      .subscribe((result) => {
        // Apollo does not reconnect by itself.
        if (result.error?.name === "TypeError") subscribe(sink);
        else if (result.error) sink.error(result.error);
        else sink.next({ data: result.data });
      });
  };
}

const noteRequests = new ApolloLink((operation, forward) => {
  notes.push(operation.getContext().http.includeQuery ? "text" : "hash");
  return forward(operation);
});

// graphql-ws and graphql-sse serialise `variables` again at each retry, so they send the cursor.
const clients = {
  "graphql-ws": () => (sink) =>
    createSocketClient({
      url: url.replace("http", "ws"),
      webSocketImpl: WebSocket,
      connectionParams: credentials,
      retryWait: retryAtOnce,
      on: { closed: (event) => notes.push(event.code) },
    }).subscribe({ query, variables }, sink),
  "graphql-sse": () => (sink) =>
    createSseClient({ url, headers: credentials, retry: retryAtOnce }).subscribe(
      { query, variables },
      sink,
    ),
  apollo: () => apollo(),
  "apollo-persisted": () => {
    const sha256 = (text) => createHash("sha256").update(text).digest("hex");
    return apollo(new PersistedQueryLink({ sha256 }), noteRequests);
  },
};

function fail(error) {
  console.error(error);
  process.exit(1);
}

clients[client]()({
  next(result) {
    if (result.errors) fail(result.errors);
    const event = result.data.sessionEvents;
    variables.after = event.seq;
    console.log(JSON.stringify(result));
    if (event.__typename === "TurnEnded") {
      process.stdout.write(`${JSON.stringify(notes)}\n`, () => process.exit(0));
    }
  },
  error: fail,
  complete: () => fail("The stream completed before the turn ended."),
});
