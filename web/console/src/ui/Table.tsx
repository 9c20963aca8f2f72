// Rows of data, and the button that loads more of them.

import type { ReactNode } from "react";
import { Button } from "./Button";
import { cx } from "./cx";
import { errorMessage } from "./errors";
import { Callout, Loaded, type Loadable } from "./States";
import styles from "./Table.module.css";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** `number` and `actions` align to the end, and `actions` hides its header. */
  kind?: "number" | "actions";
  hideOnPhone?: boolean;
}

interface Props<Row> {
  label: string;
  columns: readonly Column<Row>[];
  /** Shown instead of a table with no rows. */
  empty?: ReactNode;
}

export function Table<Row extends object>({
  label,
  columns,
  rows,
  empty,
}: Props<Row> & { rows: readonly Row[] }) {
  if (rows.length === 0 && empty) return <div className={styles.frame}>{empty}</div>;
  const classOf = ({ kind, hideOnPhone }: Column<Row>) =>
    cx(kind && styles[kind], hideOnPhone && styles.wideOnly);
  return (
    <div className={styles.frame} role="group" aria-label={label} tabIndex={0}>
      <table className={styles.table} aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, place) => (
              <th key={place} scope="col" className={classOf(column)}>
                <span>{column.header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={"id" in row ? String(row.id) : index}>
              {columns.map((column, place) => (
                <td key={place} className={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface Pages {
  error: unknown;
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => unknown;
}

/** The result of `usePagedQuery` as a table, in all its states. */
export function PagedTable<Row extends object>({
  query,
  ...table
}: Props<Row> & { query: Loadable<Row[]> & Pages }) {
  return (
    <Loaded query={query}>
      {(rows) => (
        <div>
          <Table rows={rows} {...table} />
          <LoadMore query={query} />
        </div>
      )}
    </Loaded>
  );
}

export function LoadMore({ query }: { query: Pages }) {
  return (
    query.hasNextPage && (
      <div className={styles.more}>
        {Boolean(query.error) && <Callout tone="danger">{errorMessage(query.error)}</Callout>}
        <Button
          size="sm"
          loading={query.isFetchingNextPage}
          onClick={() => {
            query.fetchNextPage();
          }}
        >
          Show more
        </Button>
      </div>
    )
  );
}
