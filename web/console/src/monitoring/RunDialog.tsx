// One run in full, kept current.

import { MessageCircle } from "lucide-react";
import { useMutation, useQuery, useViewer } from "../data";
import { useChatPlace } from "../shell/chatPlace";
import {
  Actions,
  Button,
  Callout,
  Dialog,
  Empty,
  Facts,
  formatCost,
  formatDateTime,
  formatNumber,
  humanize,
  JsonView,
  Loaded,
  Stack,
  Text,
} from "../ui";
import { useReloadOnRuns } from "./live";
import { runDuration, RunStatusBadge } from "./runs";
import {
  CancelMonitoredRunDocument,
  MonitoredRunDocument,
  type MonitoredRunQuery,
} from "./runs.generated";

export function RunDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const query = useQuery(MonitoredRunDocument, { id });
  useReloadOnRuns(MonitoredRunDocument);
  const name = query.data?.run?.definition.name;
  return (
    <Dialog size="lg" title={name ? `Run of ${name}` : "Run"} onClose={onClose}>
      <Loaded query={query}>
        {({ run }) =>
          run ? (
            <Details run={run} onLeave={onClose} />
          ) : (
            <Empty title="This run is no longer available" />
          )
        }
      </Loaded>
    </Dialog>
  );
}

function Details({
  run,
  onLeave,
}: {
  run: NonNullable<MonitoredRunQuery["run"]>;
  onLeave: () => void;
}) {
  const { can, member } = useViewer();
  const { openChat } = useChatPlace();
  const cancel = useMutation(CancelMonitoredRunDocument, { refresh: [MonitoredRunDocument] });
  const { definition, session, usage } = run;
  const own = member !== null && run.actsFor?.id === member.id;
  const managed =
    can("agents:manage") && (definition.visibility !== "PRIVATE" || definition.canEdit);
  const cancellable = !run.endedAt && (own || managed);
  const tokens = `${formatNumber(usage.inputTokens)} in, ${formatNumber(usage.outputTokens)} out`;
  return (
    <Stack>
      <Facts
        items={{
          Status: <RunStatusBadge status={run.status} />,
          Queued: formatDateTime(run.createdAt),
          Duration: runDuration(run),
          Source: humanize(run.source),
          "Acts for": run.actsFor?.name,
          Version: run.version,
          Tokens: usage.estimated ? `${tokens} (estimated)` : tokens,
          Cost: formatCost(usage.costUsd),
        }}
      />
      {run.contentWithheld && (
        <Callout>
          Only the person whom this run acts for can see its input, output and error.
        </Callout>
      )}
      {run.error && (
        <Callout tone={run.status === "FAILED" ? "danger" : "neutral"}>
          {run.error.message} <code>{run.error.code}</code>
        </Callout>
      )}
      <Value label="Input" value={run.input} />
      <Value label="Output" value={run.output} />
      {(cancellable || session) && (
        <Actions>
          {cancellable && (
            <Button
              variant="danger"
              loading={cancel.isPending}
              onClick={() => cancel.mutate({ runId: run.id })}
            >
              Cancel run
            </Button>
          )}
          {session && (
            <Button
              icon={<MessageCircle />}
              onClick={() => {
                onLeave();
                openChat({ sessionId: session.id });
              }}
            >
              Open its session
            </Button>
          )}
        </Actions>
      )}
    </Stack>
  );
}

function Value({ label, value }: { label: string; value: unknown }) {
  return (
    value !== null && (
      <Stack gap={2}>
        <Text strong>{label}</Text>
        <JsonView label={label.toLowerCase()} value={value} />
      </Stack>
    )
  );
}
