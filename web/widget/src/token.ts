import type { GetToken } from "@antiphon/client";

/** The client asks at every request, and the page should not have to mint as often. */
export function keepToken(getToken: GetToken): GetToken {
  let token: Promise<string> | undefined;
  return (options) => {
    if (token && !options.forceRefresh) return token;
    token = Promise.resolve(options).then(getToken);
    token.catch(() => (token = undefined));
    return token;
  };
}
