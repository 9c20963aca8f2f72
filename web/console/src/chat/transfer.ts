// Export and import, which are plain HTTP rather than GraphQL.

import { useClient } from "@antiphon/client/react";
import { useMutation } from "@tanstack/react-query";
import { errorMessage, useToast } from "../ui";

async function accepted(request: Promise<Response>): Promise<Response> {
  const response = await request;
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => ({}))) as { errors?: { message: string }[] };
  throw new Error(body.errors?.[0]?.message ?? `The server answered ${String(response.status)}.`);
}

function useFailure(title: string) {
  const toast = useToast();
  return (error: unknown) => toast.show({ tone: "danger", title, body: errorMessage(error) });
}

/** A link cannot carry the key, so the file is fetched and then handed to the browser. */
export function useExport(sessionId: string) {
  const client = useClient();
  return useMutation({
    async mutationFn(format: "json" | "md") {
      const response = await accepted(client.fetch(`/exports/sessions/${sessionId}.${format}`));
      const name = /UTF-8''(.+)/.exec(response.headers.get("content-disposition") ?? "")?.[1];
      const link = document.createElement("a");
      link.download = decodeURIComponent(name ?? `session.${format}`);
      link.href = URL.createObjectURL(await response.blob());
      link.click();
      URL.revokeObjectURL(link.href);
    },
    onError: useFailure("The chat could not be exported"),
  });
}

export function useImport(onImported: (sessionId: string) => void) {
  const client = useClient();
  return useMutation({
    async mutationFn(body: File) {
      const response = await accepted(client.fetch("/imports/sessions", { method: "POST", body }));
      return (await response.json()) as { id: string };
    },
    onSuccess: ({ id }) => onImported(id),
    onError: useFailure("The file could not be imported"),
  });
}
