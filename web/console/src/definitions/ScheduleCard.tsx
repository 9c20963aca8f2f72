// A definition's schedule as it is saved.

import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useMutation, useViewer } from "../data";
import { Badge, Button, Card, Facts, formatDateTime, IconButton, Switch, useConfirm } from "../ui";
import type { Definition } from "./kinds";
import { ScheduleDialog } from "./ScheduleDialog";
import { SaveScheduleDocument } from "./triggers.generated";

export function ScheduleCard({ definition }: { definition: Definition }) {
  const { id: definitionId, schedule, canEdit } = definition;
  const { can } = useViewer();
  const confirm = useConfirm();
  const [editing, setEditing] = useState(false);
  const save = useMutation(SaveScheduleDocument);

  async function remove() {
    const question = {
      title: "Remove the schedule?",
      description: "Its earlier runs stay.",
      action: "Remove",
      danger: true,
    };
    if (await confirm(question)) save.mutate({ input: { definitionId, schedule: null } });
  }

  const actions = schedule ? (
    <>
      <Switch
        hideLabel
        label="Schedule on"
        checked={schedule.enabled}
        disabled={!schedule.enabled && !can("agents:manage")}
        onValue={(enabled) =>
          save.mutate({
            input: {
              definitionId,
              enabled,
              schedule: { cron: schedule.cron, timezone: schedule.timezone },
            },
          })
        }
      />
      <IconButton label="Edit the schedule" icon={<Pencil />} onClick={() => setEditing(true)} />
      <IconButton label="Remove the schedule" icon={<Trash2 />} onClick={() => void remove()} />
    </>
  ) : (
    <Button icon={<Plus />} onClick={() => setEditing(true)}>
      Add a schedule
    </Button>
  );
  return (
    <Card
      title="Schedule"
      description={!schedule && "It has no set times to run at."}
      actions={canEdit && actions}
    >
      {schedule && (
        <Facts
          items={{
            When: (
              <>
                <code>{schedule.cron}</code> in {schedule.timezone}
              </>
            ),
            "Next run": schedule.nextRunAt ? (
              `${formatDateTime(schedule.nextRunAt)}, your time`
            ) : (
              <Badge dot>Off</Badge>
            ),
            "Runs as":
              schedule.runFor === "AUDIENCE"
                ? "Each person who can use it"
                : (schedule.author?.name ?? "A workspace key"),
            Overlap: schedule.allowOverlap ? "Allowed" : "Skipped while a run is unfinished",
            Conversation: schedule.continueConversation ? "Continued" : "New for each run",
          }}
        />
      )}
      {editing && <ScheduleDialog definition={definition} onClose={() => setEditing(false)} />}
    </Card>
  );
}
