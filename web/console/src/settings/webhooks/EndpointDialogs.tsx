// Adds or edits an endpoint, and rotates its secret.

import { useState } from "react";
import { useMutation } from "../../data";
import { Field, Input, Select } from "../../ui";
import { Choices, useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import {
  SettingsCreateEndpointDocument,
  SettingsRotateEndpointDocument,
  SettingsUpdateEndpointDocument,
  type SettingsEndpointFragment,
} from "./webhooks.generated";

const EVENTS = [
  { value: "RUN_ENDED", label: "Run ended", hint: "Completed, failed, cancelled or skipped." },
  { value: "TURN_ENDED", label: "Turn ended", hint: "Every turn of every chat and run." },
  {
    value: "APPROVAL_REQUESTED",
    label: "Approval requested",
    hint: "A tool call waits for a person.",
  },
] as const;
const OVERLAPS = [
  { value: "86400", label: "For a day" },
  { value: "3600", label: "For an hour" },
  { value: "0", label: "Not at all: it has leaked" },
];

export function EndpointDialog({
  endpoint,
  onClose,
}: {
  endpoint?: SettingsEndpointFragment;
  onClose: () => void;
}) {
  const [input, bind] = useFields<Pick<SettingsEndpointFragment, "url" | "events">>({
    url: endpoint?.url ?? "",
    events: endpoint?.events ?? ["RUN_ENDED"],
  });
  const options = { inlineError: true, onSuccess: onClose };
  const create = useMutation(SettingsCreateEndpointDocument, options);
  const update = useMutation(SettingsUpdateEndpointDocument, options);
  return (
    <FormDialog
      title={endpoint ? "Edit endpoint" : "New endpoint"}
      action="Save endpoint"
      mutation={endpoint ? update : create}
      onSubmit={() =>
        endpoint
          ? update.mutate({ input: { ...input, endpointId: endpoint.id } })
          : create.mutate({ input })
      }
      onClose={onClose}
    >
      <Field label="URL" name="url">
        <Input required type="url" placeholder="https://app.example.com/events" {...bind("url")} />
      </Field>
      <Choices legend="Events" options={EVENTS} {...bind("events")} />
    </FormDialog>
  );
}

export function RotateDialog({ endpointId, onClose }: { endpointId: string; onClose: () => void }) {
  const [seconds, setSeconds] = useState("86400");
  const rotate = useMutation(SettingsRotateEndpointDocument, {
    inlineError: true,
    success: "Secret rotated",
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title="Rotate the secret"
      description="For a while requests can carry both signatures, so that you have time to deploy."
      action="Rotate"
      mutation={rotate}
      onSubmit={() => rotate.mutate({ input: { endpointId, overlapSeconds: Number(seconds) } })}
      onClose={onClose}
    >
      <Field label="Keep signing with the old secret" name="overlapSeconds">
        <Select options={OVERLAPS} value={seconds} onValue={setSeconds} />
      </Field>
    </FormDialog>
  );
}
