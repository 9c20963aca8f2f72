// A definition's triggers, of every kind.

import { Ellipsis, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useMutation, useViewer } from "../../data";
import { useAskFirst } from "../../settings/parts/actions";
import {
  Badge,
  Button,
  Card,
  Facts,
  humanize,
  IconButton,
  Menu,
  MenuItem,
  Section,
  Switch,
} from "../../ui";
import type { Definition } from "../kinds";
import { ChangeTriggerDocument, RemoveTriggerDocument } from "../triggers.generated";
import { describeFilter } from "../filters";
import type { Trigger, TriggerKind } from "./kind";
import { TRIGGER_KINDS } from "./kinds";
import { TriggerDialog } from "./TriggerDialog";

export function Triggers({ definition }: { definition: Definition }) {
  const { id, triggers, canEdit } = definition;
  const { can } = useViewer();
  const [adding, setAdding] = useState<TriggerKind>();
  return (
    <Section
      title="Triggers"
      description={
        triggers.length === 0 && "None yet. A trigger starts a run when something happens."
      }
      actions={
        canEdit && (
          <Menu trigger={<Button icon={<Plus />}>Add a trigger</Button>}>
            {TRIGGER_KINDS.filter(({ needs }) => !needs || can(needs)).map((kind) => (
              <MenuItem key={kind.type} icon={kind.icon} onSelect={() => setAdding(kind)}>
                {kind.label}
              </MenuItem>
            ))}
          </Menu>
        )
      }
    >
      {triggers.map((trigger) => (
        <TriggerCard key={trigger.id} {...{ definition, trigger }} />
      ))}
      {adding && (
        <TriggerDialog
          title={`New trigger: ${adding.label}`}
          kind={adding}
          definitionId={id}
          onClose={() => setAdding(undefined)}
        />
      )}
    </Section>
  );
}

interface Props {
  definition: Definition;
  trigger: Trigger;
}

/** One of a kind that the console does not know can still be switched and deleted. */
function TriggerCard({ definition, trigger }: Props) {
  const { type, enabled, filter, continuationKey, author } = trigger;
  const kind = TRIGGER_KINDS.find((each) => each.type === type);
  const number = definition.triggers.filter((each) => each.type === type).indexOf(trigger) + 1;
  const title = `${kind?.label ?? humanize(type)} ${String(number)}`;
  return (
    <Card
      title={title}
      description={kind?.description}
      actions={
        definition.canEdit ? (
          <Controls {...{ definition, trigger, title, kind }} />
        ) : (
          !enabled && <Badge dot>Off</Badge>
        )
      }
    >
      <Facts
        items={{
          ...kind?.facts(trigger),
          Filter: filter ? describeFilter(filter) : "None",
          "Runs as": author?.name ?? "A workspace key",
          Conversation: continuationKey ? (
            <>
              One for each <code>{continuationKey}</code>
            </>
          ) : (
            (kind?.conversation?.(trigger) ?? "New for each run")
          ),
        }}
      />
      {kind?.Details && <kind.Details trigger={trigger} isSystem={definition.isSystem} />}
    </Card>
  );
}

function Controls({
  definition,
  trigger,
  title,
  kind,
}: Props & { title: string; kind: TriggerKind | undefined }) {
  const { id, enabled, author } = trigger;
  const { can, member } = useViewer();
  const askFirst = useAskFirst();
  const [editing, setEditing] = useState(false);
  const update = useMutation(ChangeTriggerDocument);
  const remove = useMutation(RemoveTriggerDocument);
  const warning =
    author?.id !== member?.id && `Changing it makes it run as you. ${kind?.takeOverNote ?? ""}`;

  function turn(on: boolean) {
    const act = () => update.mutate({ input: { triggerId: id, enabled: on } });
    if (!warning) return act();
    askFirst({ title: `Take ${title} over?`, description: warning, action: "Take over" }, act);
  }
  const question = {
    title: `Delete ${title}?`,
    description: "It stops at once. Runs that it has queued still run.",
    action: "Delete",
  };
  return (
    <>
      <Switch
        hideLabel
        label={`${title} on`}
        checked={enabled}
        disabled={!enabled && !can("agents:manage")}
        onValue={turn}
      />
      {kind && (
        <IconButton label={`Edit ${title}`} icon={<Pencil />} onClick={() => setEditing(true)} />
      )}
      <Menu trigger={<IconButton label={`More for ${title}`} icon={<Ellipsis />} />}>
        {kind?.MenuItems && <kind.MenuItems trigger={trigger} />}
        <MenuItem
          danger
          icon={<Trash2 />}
          onSelect={() => askFirst(question, () => remove.mutate({ id }))}
        >
          Delete
        </MenuItem>
      </Menu>
      {editing && kind && (
        <TriggerDialog
          definitionId={definition.id}
          onClose={() => setEditing(false)}
          {...{ title, kind, trigger, warning }}
        />
      )}
    </>
  );
}
