import { useClient } from "@antiphon/client/react";
import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useRef } from "react";
import { accepted } from "../../data/http";
import { IconButton, useToast } from "../../ui";

/** Makes a new chat from an exported one. */
export function ImportButton({ onImported }: { onImported: (sessionId: string) => void }) {
  const chooser = useRef<HTMLInputElement>(null);
  const client = useClient();
  const toast = useToast();
  const upload = useMutation({
    async mutationFn(body: File) {
      const response = await accepted(client.fetch("/imports/sessions", { method: "POST", body }));
      return (await response.json()) as { id: string };
    },
    onSuccess: ({ id }) => onImported(id),
    onError: (error) =>
      toast.show({ tone: "danger", title: "The file could not be imported", body: error.message }),
  });
  return (
    <>
      <IconButton
        size="sm"
        label="Import a chat"
        icon={<Upload />}
        loading={upload.isPending}
        onClick={() => chooser.current?.click()}
      />
      <input
        ref={chooser}
        hidden
        type="file"
        accept=".json,application/json"
        onChange={({ target }) => {
          if (target.files?.[0]) upload.mutate(target.files[0]);
          target.value = ""; // so that the same file can be chosen again
        }}
      />
    </>
  );
}
