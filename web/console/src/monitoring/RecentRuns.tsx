// A period's runs, with filters of their own, and their export.

import { Download, History } from "lucide-react";
import { useState } from "react";
import { useDownload } from "../data/http";
import { Button, Empty, humanize, Section, Select } from "../ui";
import type { RunFilter, RunSource, RunStatus } from "./runs.generated";
import { RunsTable } from "./RunsTable";

const STATUSES: RunStatus[] = [
  "QUEUED",
  "RUNNING",
  "WAITING",
  "COMPLETED",
  "FAILED",
  "CANCELLED",
  "SKIPPED",
];
const SOURCES: RunSource[] = ["MANUAL", "SCHEDULE", "TRIGGER", "AGENT"];

function choices<T extends string>(any: string, values: T[]): { value: T | ""; label: string }[] {
  return [{ value: "", label: any }, ...values.map((value) => ({ value, label: humanize(value) }))];
}

export function RecentRuns({ filter: scope }: { filter: RunFilter }) {
  const [status, setStatus] = useState<RunStatus | "">("");
  const [source, setSource] = useState<RunSource | "">("");
  const filter = { ...scope, status: status || null, source: source || null };
  return (
    <Section
      title="Recent runs"
      actions={
        <>
          <Select
            aria-label="Status"
            value={status}
            onValue={setStatus}
            options={choices("Any status", STATUSES)}
          />
          <Select
            aria-label="Source"
            value={source}
            onValue={setSource}
            options={choices("Any source", SOURCES)}
          />
          <ExportButton filter={filter} />
        </>
      }
    >
      <RunsTable filter={filter} empty={<Empty icon={<History />} title="No runs match" />} />
    </Section>
  );
}

function ExportButton({ filter }: { filter: RunFilter }) {
  const download = useDownload();
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(filter)) if (value) query.set(name, value);
  const save = () => download.mutate(`/exports/runs.csv?${query.toString()}`);
  return (
    <Button icon={<Download />} loading={download.isPending} onClick={save}>
      Export CSV
    </Button>
  );
}
