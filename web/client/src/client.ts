// Puts the two transports together.
import { createHttp, type Http } from "./http.js";
import { randomId } from "./ids.js";
import { createSocket, type Socket } from "./socket.js";
import { authorizer, type GetToken } from "./tokens.js";

export interface ClientOptions {
  /** The API's address, as in `https://chat.example/graphql`. In a browser it may be relative. */
  url: string;
  getToken: GetToken;
  fetch?: typeof fetch;
  /** For Node.js before version 22, pass the `ws` package's. */
  WebSocket?: unknown;
}

export interface Client extends Http, Socket {
  /** Its `clientId`, by which calls of browser tools find it. */
  readonly id: string;
}

export function createClient(options: ClientOptions): Client {
  const endpoint = new URL(
    options.url,
    typeof location === "undefined" ? undefined : location.href,
  );
  const authorize = authorizer(options.getToken);
  return {
    id: randomId(),
    ...createHttp(endpoint, authorize, options.fetch ?? ((url, init) => fetch(url, init))),
    ...createSocket(endpoint, authorize, options.WebSocket),
  };
}
