// Queries, mutations and other requests, over HTTP.
import type { TypedDocument, VariablesAnd } from "./documents.js";
import { AntiphonError, fromBody, unreachable, type ErrorBody } from "./errors.js";
import { readUpload, sendWithProgress, type Send, type UploadOptions } from "./files.js";
import type { Attachment } from "./session/types.js";
import type { Authorize } from "./tokens.js";

export interface Http {
  /** Runs a query or mutation. Throws an `AntiphonError`, or the signal's reason if aborted. */
  request: <Result, Variables>(
    document: TypedDocument<Result, Variables>,
    ...rest: VariablesAnd<NoInfer<Variables>, { signal?: AbortSignal }>
  ) => Promise<Result>;
  /** `fetch` with the credential, for an address on the API's origin. */
  fetch: (path: string, init?: RequestInit) => Promise<Response>;
  /** Stores a file, to send by its `id`. A refusal's message names the file. */
  upload: (file: File, options?: UploadOptions) => Promise<Attachment>;
}

export function createHttp(endpoint: URL, authorize: Authorize, usual: typeof fetch): Http {
  async function attempt(send: Send, url: URL, init: RequestInit, forceRefresh: boolean) {
    const headers = new Headers(init.headers);
    headers.set("Authorization", await authorize(forceRefresh));
    try {
      return await send(url, { ...init, headers });
    } catch (cause) {
      init.signal?.throwIfAborted();
      throw unreachable(cause);
    }
  }

  async function authorized(path: string, init: RequestInit = {}, send: Send = usual) {
    const url = new URL(path, endpoint);
    if (url.origin !== endpoint.origin) {
      throw new AntiphonError("CLIENT_ERROR", `The credential is only sent to ${endpoint.origin}.`);
    }
    const response = await attempt(send, url, init, false);
    return response.status === 401 ? attempt(send, url, init, true) : response;
  }

  async function request<Result>(
    document: { toString(): string },
    variables?: unknown,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<Result> {
    const response = await authorized(endpoint.href, {
      method: "POST",
      headers: { "Content-Type": "application/json", Accept: "application/json" },
      body: JSON.stringify({ query: document.toString(), variables }),
      signal,
    });
    // A proxy's error page, or an answer that was cut short, is not JSON.
    const body = (await response.json().catch(() => null)) as {
      data?: Result;
      errors?: ErrorBody[];
    } | null;
    signal?.throwIfAborted();
    if (body?.errors?.[0]) throw fromBody(body.errors[0]);
    if (body?.data) return body.data;
    const code = response.ok || response.status >= 500 ? "NETWORK" : "BAD_REQUEST";
    throw new AntiphonError(code, `The server gave no GraphQL answer (HTTP ${response.status}).`);
  }

  async function upload(file: File, { signal, onProgress }: UploadOptions = {}) {
    const response = await authorized(
      `files?name=${encodeURIComponent(file.name)}`,
      { method: "POST", body: file, signal },
      onProgress && sendWithProgress(file, onProgress),
    );
    return readUpload(response, file.name);
  }

  return { request, upload, fetch: (path, init) => authorized(path, init) };
}
