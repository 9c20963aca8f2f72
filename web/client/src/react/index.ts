// React hooks over the client.
export { AntiphonProvider, useClient, useConnection } from "./provider.js";
export { useSubscription } from "./useSubscription.js";
export { useSession } from "./useSession.js";
