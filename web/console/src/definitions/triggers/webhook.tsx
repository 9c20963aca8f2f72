// Triggers that another system fires, by posting to a URL.

import { RefreshCw, Webhook } from "lucide-react";
import { useMutation } from "../../data";
import { useAskFirst } from "../../settings/parts/actions";
import { Badge, Callout, CopyField, JsonView, MenuItem, RelativeTime, Row } from "../../ui";
import { Disclosure } from "../../ui/Disclosure";
import { RotateTriggerDocument } from "../triggers.generated";
import { FilterEditor } from "./FilterEditor";
import type { Trigger, TriggerKind } from "./kind";

const NEW_URL = "Its present URL stops working at once, for everything that calls it.";

export const WEBHOOK_TRIGGER: TriggerKind = {
  type: "WEBHOOK",
  label: "Webhook",
  icon: <Webhook />,
  description: "A POST to its URL starts a run, with the body as its input.",
  exampleKey: "ticket.id",
  takeOverNote: NEW_URL,
  Fields: ({ draft, change }) => (
    <FilterEditor value={draft.filter} onValue={(filter) => change({ filter })} />
  ),
  facts: ({ lastCall }) => ({
    "Last call": lastCall ? (
      <Row wrap>
        <RelativeTime value={lastCall.at} />
        <Badge tone={lastCall.status < 300 ? "success" : "warning"}>
          Answered {lastCall.status}
        </Badge>
      </Row>
    ) : (
      "Never"
    ),
  }),
  Details,
  MenuItems: Rotate,
};

function Details({ trigger, isSystem }: { trigger: Trigger; isSystem: boolean }) {
  const { webhookUrl, lastCall } = trigger;
  return (
    <>
      {webhookUrl ? (
        <CopyField label="webhook URL" value={webhookUrl} />
      ) : isSystem ? (
        <Callout>
          The server’s operator gets its URL from <code>antiphon webhooks</code>.
        </Callout>
      ) : (
        <Callout>Only the person whom it runs as can see its URL.</Callout>
      )}
      {lastCall && !lastCall.payloadWithheld && (
        <Disclosure
          summary={
            lastCall.truncated ? "The start of the last call’s body" : "The last call’s body"
          }
        >
          <JsonView label="last call’s body" value={lastCall.payload} />
        </Disclosure>
      )}
      {webhookUrl && (
        <Disclosure summary="Call it with curl">
          <JsonView
            label="curl command"
            value={`curl '${webhookUrl}' \\\n  -H 'Content-Type: application/json' \\\n  -d '{"hello": "world"}'`}
          />
        </Disclosure>
      )}
    </>
  );
}

function Rotate({ trigger: { id } }: { trigger: Trigger }) {
  const askFirst = useAskFirst();
  const rotate = useMutation(RotateTriggerDocument, { success: "The URL was replaced" });
  const question = {
    title: "Replace the URL?",
    description: NEW_URL,
    action: "Replace",
  };
  return (
    <MenuItem icon={<RefreshCw />} onSelect={() => askFirst(question, () => rotate.mutate({ id }))}>
      Replace the URL
    </MenuItem>
  );
}
