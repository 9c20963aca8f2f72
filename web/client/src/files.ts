// Uploads, whose ids go into a message's `fileIds`.
import { AntiphonError, fromBody, type ErrorBody } from "./errors.js";
import type { Attachment } from "./session/types.js";

export interface UploadOptions {
  signal?: AbortSignal;
  /** From 0 to 1. It needs a browser, and bypasses the client's `fetch` option. */
  onProgress?: (fraction: number) => void;
}

export type Send = (url: URL, init: RequestInit) => Promise<Response>;

export async function readUpload(response: Response, name: string): Promise<Attachment> {
  const body = (await response.json().catch(() => null)) as
    (Attachment & { errors?: ErrorBody[] }) | null;
  if (body?.errors?.[0]) throw fromBody(body.errors[0]);
  if (response.ok && body) return body;
  const code = response.ok || response.status >= 500 ? "NETWORK" : "BAD_REQUEST";
  throw new AntiphonError(code, `${name} could not be uploaded (HTTP ${response.status}).`);
}

/** `fetch` cannot tell how much of a body has gone. */
export function sendWithProgress(file: File, onProgress: (fraction: number) => void): Send {
  return (url, { headers, signal }) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const request = new XMLHttpRequest();
      request.open("POST", url);
      new Headers(headers).forEach((value, name) => request.setRequestHeader(name, value));
      request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
      request.onload = () =>
        resolve(new Response(request.responseText || null, { status: request.status }));
      request.onerror = request.onabort = () => reject(new Error("The upload was cut short."));
      signal?.addEventListener("abort", () => request.abort());
      request.send(file);
    });
}
