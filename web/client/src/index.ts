// The framework-neutral part of the client.
export { createClient, type Client, type ClientOptions } from "./client.js";
export type { TypedDocument, VariablesAnd } from "./documents.js";
export { AntiphonError, toAntiphonError } from "./errors.js";
export type { UploadOptions } from "./files.js";
export type { Observable } from "./observable.js";
export type { ConnectionState, Sink } from "./socket.js";
export type { GetToken } from "./tokens.js";
export { startedRunId } from "./session/runs.js";
export { createSessionStore } from "./session/store.js";
export type * from "./session/types.js";
