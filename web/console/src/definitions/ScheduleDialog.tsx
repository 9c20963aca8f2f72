// Edits a schedule, and shows when it would fire.

import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../data";
import {
  Actions,
  Button,
  Callout,
  Checkbox,
  Dialog,
  Field,
  Form,
  Grid,
  Input,
  Row,
  Select,
  Text,
  useDebounced,
  useToast,
} from "../ui";
import styles from "./definitions.module.css";
import type { Definition } from "./kinds";
import { SaveScheduleDocument, SchedulePreviewDocument, type RunFor } from "./triggers.generated";

const PRESETS = {
  Hourly: "0 * * * *",
  Daily: "0 9 * * *",
  Weekdays: "0 9 * * mon-fri",
  Weekly: "0 9 * * mon",
  Monthly: "0 9 1 * *",
};
const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = [LOCAL_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")];

export function ScheduleDialog({
  definition,
  onClose,
}: {
  definition: Definition;
  onClose: () => void;
}) {
  const { can, member } = useViewer();
  const toast = useToast();
  const saved = definition.schedule;
  const [cron, setCron] = useState(saved?.cron ?? PRESETS.Daily);
  const [timezone, setTimezone] = useState(saved?.timezone ?? LOCAL_ZONE);
  const [allowOverlap, setAllowOverlap] = useState(saved?.allowOverlap ?? false);
  const [continueConversation, setContinue] = useState(saved?.continueConversation ?? false);
  const [runFor, setRunFor] = useState<RunFor>(saved?.runFor ?? "AUTHOR");
  const save = useMutation(SaveScheduleDocument, {
    inlineError: true,
    onSuccess({ setSchedule: { removedGrants } }) {
      onClose();
      if (removedGrants.length > 0)
        toast.show({
          title: "Some tools were removed",
          body: removedGrants.join(", "),
          sticky: true,
        });
    },
  });
  const mayHaveAudience =
    definition.__typename === "Routine" &&
    definition.visibility === "PRIVATE" &&
    definition.canShare &&
    can("routine-audiences");
  const enabled = saved || can("agents:manage") ? undefined : false; // others may only draft one
  const schedule = { cron, timezone, allowOverlap, continueConversation, runFor };
  return (
    <Dialog title="Schedule" onClose={onClose}>
      <Form
        error={save.error}
        onSubmit={() => save.mutate({ input: { definitionId: definition.id, schedule, enabled } })}
      >
        <Grid min={190}>
          <Field label="Cron expression" name="cron" hint="minute hour day month weekday">
            <Input mono required spellCheck={false} value={cron} onValue={setCron} />
          </Field>
          <Field label="Time zone" name="timezone">
            <Select
              options={[...new Set([saved?.timezone ?? LOCAL_ZONE, ...ZONES])].map((zone) => ({
                value: zone,
                label: zone,
              }))}
              value={timezone}
              onValue={setTimezone}
            />
          </Field>
        </Grid>
        <Row gap={1} wrap role="group" aria-label="Common schedules">
          {Object.entries(PRESETS).map(([label, preset]) => (
            <Button key={label} size="sm" onClick={() => setCron(preset)}>
              {label}
            </Button>
          ))}
        </Row>
        <Preview cron={useDebounced(cron)} timezone={timezone} />
        <Checkbox
          label="Run even if the last run is unfinished"
          checked={allowOverlap}
          onValue={setAllowOverlap}
        />
        <Checkbox
          label="Continue one conversation"
          hint="The model sees its earlier runs."
          checked={continueConversation}
          onValue={setContinue}
        />
        <Field
          label="Runs as"
          name="runFor"
          hint="Runs have the rights of whoever last saved or switched the schedule."
        >
          <Select
            value={runFor}
            onValue={setRunFor}
            options={[
              { value: "AUTHOR", label: member ? `You (${member.name})` : "This workspace key" },
              {
                value: "AUDIENCE",
                label: `Each person who can use it${mayHaveAudience ? "" : " (for a private routine’s owner)"}`,
                disabled: !mayHaveAudience,
              },
            ]}
          />
        </Field>
        {runFor === "AUDIENCE" && saved?.runFor !== "AUDIENCE" && (
          <Callout tone="warning">
            It will run once for each person, with their rights. So it loses every tool but
            notifications and host tools that only read, and only you can change it.
          </Callout>
        )}
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={save.isPending}>
            Save
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}

function Preview(variables: { cron: string; timezone: string }) {
  const { data, error } = useQuery(SchedulePreviewDocument, variables);
  const format = new Intl.DateTimeFormat(undefined, {
    dateStyle: "full",
    timeStyle: "short",
    timeZone: variables.timezone,
  });
  return (
    <div role="status" aria-label="Next runs" className={styles.preview}>
      <Text muted>
        {error?.message.replace("`cron`", "This") ?? `Next runs, in ${variables.timezone}`}
      </Text>
      {data?.nextOccurrences.map((time) => (
        <p key={time}>{format.format(new Date(time))}</p>
      ))}
    </div>
  );
}
