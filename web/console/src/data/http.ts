// The routes that are plain HTTP rather than GraphQL.

import { useClient } from "@antiphon/client/react";
import { useMutation } from "@tanstack/react-query";
import { useToast } from "../ui/toast";

/** Throws a refusal in the server's own words. */
export async function accepted(request: Promise<Response>): Promise<Response> {
  const response = await request;
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => ({}))) as { errors?: { message: string }[] };
  throw new Error(body.errors?.[0]?.message ?? `The server answered ${String(response.status)}.`);
}

/** `mutate(path)` saves an export under the server's name for it. A link cannot carry the key. */
export function useDownload() {
  const client = useClient();
  const toast = useToast();
  return useMutation({
    async mutationFn(path: string) {
      const response = await accepted(client.fetch(path));
      const disposition = response.headers.get("content-disposition") ?? "";
      const name = /(?:UTF-8''|filename=")([^"]+)"?$/.exec(disposition)?.[1] ?? "";
      const href = URL.createObjectURL(await response.blob());
      const download = decodeURIComponent(name);
      Object.assign(document.createElement("a"), { href, download }).click();
      URL.revokeObjectURL(href);
    },
    onError: (error) =>
      toast.show({ tone: "danger", title: "The export failed", body: error.message }),
  });
}
