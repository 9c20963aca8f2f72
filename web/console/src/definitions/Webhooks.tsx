// A definition's webhook triggers.

import { Ellipsis, Pencil, Plus, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { useMutation, useViewer } from "../data";
import {
  Badge,
  Button,
  Callout,
  Card,
  CopyField,
  Facts,
  IconButton,
  JsonView,
  Menu,
  MenuItem,
  RelativeTime,
  Row,
  Section,
  Switch,
  useConfirm,
} from "../ui";
import styles from "./definitions.module.css";
import { describeFilter } from "./filters";
import type { Definition } from "./kinds";
import {
  AddWebhookTriggerDocument,
  ChangeTriggerDocument,
  RemoveTriggerDocument,
  RotateTriggerDocument,
  type EditedTriggerFragment as Trigger,
} from "./triggers.generated";
import { WebhookDialog } from "./WebhookDialog";

export function Webhooks({ definition: { id, triggers, canEdit } }: { definition: Definition }) {
  const add = useMutation(AddWebhookTriggerDocument);
  const enabled = useViewer().can("agents:manage") ? undefined : false; // others may only draft one
  return (
    <Section
      title="Webhooks"
      description={
        triggers.length > 0
          ? "A POST to the URL starts a run, with the body as its input."
          : "None yet. A webhook is a URL by which another system starts a run."
      }
      actions={
        canEdit && (
          <Button
            icon={<Plus />}
            loading={add.isPending}
            onClick={() => add.mutate({ id, enabled })}
          >
            Add a webhook
          </Button>
        )
      }
    >
      {triggers.map((trigger, index) => (
        <Webhook
          key={trigger.id}
          title={`Webhook ${String(index + 1)}`}
          {...{ trigger, canEdit }}
        />
      ))}
    </Section>
  );
}

function Webhook({
  title,
  trigger,
  canEdit,
}: {
  title: string;
  trigger: Trigger;
  canEdit: boolean;
}) {
  const { webhookUrl, filter, continuationKey, author, lastCall } = trigger;
  return (
    <Card
      title={title}
      actions={
        canEdit ? <Controls {...{ title, trigger }} /> : !trigger.enabled && <Badge dot>Off</Badge>
      }
    >
      {webhookUrl ? (
        <CopyField label="webhook URL" value={webhookUrl} />
      ) : (
        <Callout>Only the person whom it runs as can see its URL.</Callout>
      )}
      <Facts
        items={{
          "Runs as": author?.name ?? "A workspace key",
          Filter: filter ? describeFilter(filter) : "Every call starts a run",
          Conversation: continuationKey ? (
            <>
              One for each <code>{continuationKey}</code>
            </>
          ) : (
            "New for each run"
          ),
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
        }}
      />
      {lastCall && !lastCall.payloadWithheld && (
        <details className={styles.more}>
          <summary>
            {lastCall.truncated ? "The start of the last call’s body" : "The last call’s body"}
          </summary>
          <JsonView label="last call’s body" value={lastCall.payload} />
        </details>
      )}
      {webhookUrl && (
        <details className={styles.more}>
          <summary>Call it with curl</summary>
          <JsonView
            label="curl command"
            value={`curl '${webhookUrl}' \\\n  -H 'Content-Type: application/json' \\\n  -d '{"hello": "world"}'`}
          />
        </details>
      )}
    </Card>
  );
}

function Controls({ title, trigger }: { title: string; trigger: Trigger }) {
  const { id, enabled, webhookUrl } = trigger;
  const { can } = useViewer();
  const confirm = useConfirm();
  const [editing, setEditing] = useState(false);
  const update = useMutation(ChangeTriggerDocument);
  const rotate = useMutation(RotateTriggerDocument, { success: "The URL was replaced" });
  const remove = useMutation(RemoveTriggerDocument);

  async function ask(title: string, action: string, act: () => void) {
    const description = "Its present URL stops working at once, for everything that calls it.";
    if (await confirm({ title, description, action, danger: true })) act();
  }
  function turn(on: boolean) {
    const act = () => update.mutate({ input: { triggerId: id, enabled: on } });
    if (webhookUrl) act();
    else void ask("Take this webhook over?", "Take over", act);
  }
  return (
    <>
      <Switch
        hideLabel
        label={`${title} on`}
        checked={enabled}
        disabled={!enabled && !can("agents:manage")}
        onValue={turn}
      />
      <IconButton label={`Edit ${title}`} icon={<Pencil />} onClick={() => setEditing(true)} />
      <Menu trigger={<IconButton label={`More for ${title}`} icon={<Ellipsis />} />}>
        <MenuItem
          icon={<RefreshCw />}
          onSelect={() => void ask("Replace the URL?", "Replace", () => rotate.mutate({ id }))}
        >
          Replace the URL
        </MenuItem>
        <MenuItem
          danger
          icon={<Trash2 />}
          onSelect={() => void ask("Delete this webhook?", "Delete", () => remove.mutate({ id }))}
        >
          Delete
        </MenuItem>
      </Menu>
      {editing && <WebhookDialog {...{ title, trigger }} onClose={() => setEditing(false)} />}
    </>
  );
}
