// Sends GraphiQL's operations: subscriptions over graphql-sse, the rest as plain POSTs.

import { getOperationAST } from "graphql";
import { createClient } from "graphql-sse";

const ENDPOINT = "/graphql";
const EVENTS_SHOWN = 200;

export function createFetcher(key, onRefused) {
  async function send(init, ownHeaders) {
    const headers = new Headers({ ...init.headers, ...ownHeaders });
    // The Headers tab may name another credential, whose refusal says nothing about our key.
    const usesKey = !headers.has("authorization");
    if (usesKey) headers.set("authorization", `Bearer ${key}`);
    const response = await fetch(ENDPOINT, { ...init, headers });
    if (response.status === 401 && usesKey) onRefused();
    return response;
  }

  async function post(request, ownHeaders) {
    const headers = { "content-type": "application/json", accept: "application/json" };
    const init = { method: "POST", headers, body: JSON.stringify(request) };
    return (await send(init, ownHeaders)).json();
  }

  function stream(request, ownHeaders, observer) {
    let refusal; // the client itself would report only the status
    const client = createClient({
      url: ENDPOINT,
      retryAttempts: 0, // a second try of `converse` would send its message again
      async fetchFn(_, init) {
        const response = await send(init, ownHeaders);
        if (response.headers.get("content-type")?.includes("json")) {
          refusal = (await response.clone().json()).errors;
        }
        return response;
      },
    });
    // GraphiQL shows only the last value that it was given, so each holds the earlier events too.
    let events = [];
    const unsubscribe = client.subscribe(request, {
      next(event) {
        events = [event, ...events].slice(0, EVENTS_SHOWN);
        observer.next({ newestFirst: events });
      },
      error: (error) => observer.error(refusal ?? error),
      complete: () => observer.complete(),
    });
    return { unsubscribe };
  }

  return (request, { documentAST, headers } = {}) => {
    const operation = documentAST && getOperationAST(documentAST, request.operationName);
    return operation?.operation === "subscription"
      ? { subscribe: (observer) => stream(request, headers, observer) }
      : post(request, headers);
  };
}
