// React hooks over the client.
export { Markdown } from "./Markdown.js";
export { AntiphonProvider, useClient, useConnection } from "./provider.js";
export { useSubscription } from "./useSubscription.js";
export { useSession } from "./useSession.js";
