// An object type and some of its records, to read. Neither need be stored yet.

import type { ReactNode } from "react";
import { Card, Row, Table, Text, type Column } from "../ui";
import { valueColumns } from "./columns";
import { ATTRIBUTE_TYPES, type Attribute } from "./values";

/** `mark` goes beside the name, as a badge that says what a draft changes. */
type Marked = Attribute & { mark?: ReactNode };

interface Props {
  type: { name: string; description: string; attributes: readonly Marked[] };
  mark?: ReactNode;
  samples?: readonly { values: unknown }[];
}

const COLUMNS: Column<Marked>[] = [
  {
    header: "Attribute",
    cell: ({ name, mark }) => (
      <Row wrap>
        <Text strong>{name}</Text>
        {mark}
      </Row>
    ),
  },
  {
    header: "Holds",
    cell: ({ type, required, choices, target }) => (
      <>
        {ATTRIBUTE_TYPES.find(({ value }) => value === type)?.label}
        {required && ", required"}
        <div>
          <Text muted small>
            {target ?? choices.join(", ")}
          </Text>
        </div>
      </>
    ),
  },
];

export function TypePreview({ type: { name, description, attributes }, mark, samples }: Props) {
  return (
    <Card title={name} description={description} actions={mark}>
      <Table label={`Attributes of ${name}`} columns={COLUMNS} rows={attributes} />
      {samples?.[0] && (
        <Table label={`Samples of ${name}`} columns={valueColumns(attributes)} rows={samples} />
      )}
    </Card>
  );
}
