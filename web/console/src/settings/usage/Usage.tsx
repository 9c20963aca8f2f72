// Everyone's usage over a range of days.

import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useViewer } from "../../data";
import {
  Empty,
  Field,
  formatDate,
  formatNumber,
  formatPartialCost,
  Input,
  Page,
  PagedTable,
  Select,
  type Column,
  type Option,
} from "../../ui";
import { PersonChoice, useFields, type Person } from "../parts/fields";
import { Titled } from "../parts/values";
import { thisMonth } from "./ranges";
import { Totals } from "./Totals";
import {
  SettingsUsageDocument,
  type SettingsUsageRowFragment as Row,
  type UsageGroup,
  type UsageInterval,
} from "./usage.generated";
import styles from "./usage.module.css";

interface Report {
  since: string;
  until: string;
  groupBy: UsageGroup | "";
  interval: UsageInterval;
}

const GROUPS: (Option<Report["groupBy"]> & { nameOf?: (row: Row) => string | null })[] = [
  { value: "MEMBER", label: "Member", nameOf: (row) => row.member?.name ?? "No person" },
  { value: "MODEL", label: "Model", nameOf: (row) => row.model },
  {
    value: "DEFINITION",
    label: "Agent or routine",
    nameOf: (row) => row.definitionName ?? (row.hidden ? "Private ones" : "General chats"),
  },
  { value: "", label: "Nothing" },
];
const INTERVALS: Option<UsageInterval>[] = [
  { value: "TOTAL", label: "Whole range" },
  { value: "MONTH", label: "Month" },
  { value: "DAY", label: "Day" },
];
const FIGURES: Column<Row>[] = [
  { header: "Calls", kind: "number", cell: (row) => formatNumber(row.calls) },
  {
    header: "Input tokens",
    kind: "number",
    hideOnPhone: true,
    cell: (row) => formatNumber(row.usage.inputTokens),
  },
  {
    header: "Output tokens",
    kind: "number",
    hideOnPhone: true,
    cell: (row) => formatNumber(row.usage.outputTokens),
  },
  {
    header: "Cost",
    kind: "number",
    cell: (row) => formatPartialCost(row.pricedCostUsd, row.unpricedCalls),
  },
];

function problemOf({ since, until }: Report) {
  const days = (Date.parse(until) - Date.parse(since)) / 86_400_000 + 1;
  return days >= 1 && days <= 366 ? null : "Choose a range of 1 to 366 days.";
}

export function Usage() {
  const { can } = useViewer();
  const [report, bind] = useFields<Report>({
    ...thisMonth(),
    groupBy: "MEMBER",
    interval: "TOTAL",
  });
  const [member, setMember] = useState<Person>();
  const problem = problemOf(report);
  return (
    <Page
      title="Usage"
      width="narrow"
      description="Days are UTC’s. Costs come from the models’ prices, not from a provider’s bill."
      actions={
        can("members:read") && (
          <PersonChoice placeholder="Filter by member" value={member} onValue={setMember} />
        )
      }
    >
      <div className={styles.filters}>
        <Field label="From">
          <Input type="date" {...bind("since")} />
        </Field>
        <Field label="To" error={problem}>
          <Input type="date" {...bind("until")} />
        </Field>
        <Field label="Group by">
          <Select options={GROUPS} {...bind("groupBy")} />
        </Field>
        <Field label="Interval">
          <Select options={INTERVALS} {...bind("interval")} />
        </Field>
      </div>
      {!problem && (
        <>
          <Totals since={report.since} until={report.until} memberId={member?.id} />
          <Rows {...report} memberId={member?.id} />
        </>
      )}
    </Page>
  );
}

function Rows(report: Report & { memberId: string | undefined }) {
  const whole = report.interval === "TOTAL";
  const query = usePagedQuery(
    SettingsUsageDocument,
    { ...report, groupBy: report.groupBy || null, largestFirst: whole },
    (data) => data.usageReport,
  );
  const group = GROUPS.find(({ value }) => value === report.groupBy);
  const nameOf = group?.nameOf;
  const start = (row: Row) => formatDate(row.startsOn);
  const first: Column<Row> = nameOf
    ? {
        header: group.label,
        cell: (row) => <Titled title={nameOf(row)}>{!whole && start(row)}</Titled>,
      }
    : { header: "From", cell: start };
  return (
    <PagedTable
      label="Usage"
      query={query}
      columns={[first, ...FIGURES]}
      empty={<Empty icon={<ChartColumn />} title="No model was called in this range" />}
    />
  );
}
