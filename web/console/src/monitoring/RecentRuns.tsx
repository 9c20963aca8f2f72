// A period's runs, with filters of their own, and their export.

import { useClient } from "@antiphon/client/react";
import { useMutation } from "@tanstack/react-query";
import { Download, History } from "lucide-react";
import { useState } from "react";
import { Button, Empty, humanize, Section, Select, useToast } from "../ui";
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
  const client = useClient();
  const toast = useToast();
  const download = useMutation({
    // The route needs the key in a header, so a plain link will not do.
    async mutationFn() {
      const query = new URLSearchParams();
      for (const [name, value] of Object.entries(filter)) if (value) query.set(name, value);
      const response = await client.fetch(`/exports/runs.csv?${query.toString()}`);
      if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download: "runs.csv" }).click();
      URL.revokeObjectURL(href);
    },
    onError: (error) =>
      toast.show({ tone: "danger", title: "The export failed", body: error.message }),
  });
  return (
    <Button icon={<Download />} loading={download.isPending} onClick={() => download.mutate()}>
      Export CSV
    </Button>
  );
}
