// Asks the host for credentials.
import { AntiphonError } from "./errors.js";

/** Called for every request and connection, so keep the token until `forceRefresh` is set. */
export type GetToken = (options: { forceRefresh: boolean }) => string | Promise<string>;

export type Authorize = (forceRefresh: boolean) => Promise<string>;

/** Gives `Authorization` values. Requests that are rejected together share one refresh. */
export function authorizer(getToken: GetToken): Authorize {
  let refreshing: Promise<string> | undefined;

  async function ask(forceRefresh: boolean) {
    try {
      return `Bearer ${await getToken({ forceRefresh })}`;
    } catch (cause) {
      throw new AntiphonError("TOKEN_UNAVAILABLE", "Signing in did not work.", { cause });
    }
  }

  return (forceRefresh) => {
    if (forceRefresh) refreshing ??= ask(true).finally(() => (refreshing = undefined));
    return refreshing ?? ask(false);
  };
}
