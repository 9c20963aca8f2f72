// One object type, and the table of its records.

import { Box, ListFilter, Pencil, Plus, SearchX, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useMutation, usePagedQuery, useQuery, useViewer } from "../../data";
import { useKept } from "../../data/useKept";
import { DialogButton, RowMenu } from "../../settings/parts/actions";
import { FormDialog } from "../../settings/parts/FormDialog";
import {
  Button,
  Callout,
  Empty,
  Field,
  Input,
  Loaded,
  MenuItem,
  Page,
  PagedTable,
  RelativeTime,
  Row,
  SearchInput,
  useDebounced,
} from "../../ui";
import { valueColumns } from "../columns";
import { Missing } from "../Missing";
import { recordPath, recordTitle } from "../names";
import styles from "../records.module.css";
import { PrivateBadge } from "../visibility";
import { Filters, firstRules, toFilterInput, type Filter } from "./Filters";
import { NewRecordDialog } from "./NewRecordDialog";
import type { ObjectType } from "./shapes";
import { EditTypeDialog } from "./TypeDialog";
import {
  RecordRowsDocument,
  RecordTypeDeleteDocument,
  RecordTypesDocument,
} from "./types.generated";

const SHOWN_ATTRIBUTES = 8;
const EVERYTHING: Filter & { search: string } = { search: "", match: "AND", rules: [] };

export function TypePage({ typeKey }: { typeKey: string }) {
  return (
    <Loaded query={useQuery(RecordTypesDocument, {})}>
      {({ objectTypes }) => {
        const type = objectTypes.find(({ key }) => key === typeKey);
        return type ? <Found type={type} /> : <Missing noun="type" />;
      }}
    </Loaded>
  );
}

function Found({ type }: { type: ObjectType }) {
  const { can } = useViewer();
  const [dialog, show] = useState<"edit" | "delete">();
  const close = () => show(undefined);
  const actions = (
    <>
      {can("records:write") && (
        <DialogButton
          variant="primary"
          icon={<Plus />}
          dialog={(close) => <NewRecordDialog type={type} onClose={close} />}
        >
          New record
        </DialogButton>
      )}
      {can("records:manage") && (
        <RowMenu name={type.name}>
          <MenuItem icon={<Pencil />} onSelect={() => show("edit")}>
            Edit the type
          </MenuItem>
          <MenuItem danger icon={<Trash2 />} onSelect={() => show("delete")}>
            Delete the type
          </MenuItem>
        </RowMenu>
      )}
    </>
  );
  return (
    <Page
      title={type.name}
      description={type.description}
      back={{ href: "/records", label: "Records" }}
      actions={actions}
    >
      <Records type={type} />
      {dialog === "edit" && <EditTypeDialog type={type} onClose={close} />}
      {dialog === "delete" && <DeleteDialog type={type} onClose={close} />}
    </Page>
  );
}

function Records({ type }: { type: ObjectType }) {
  // Kept, so that it is still there on the way back from a record.
  const [kept, setView] = useKept<typeof EVERYTHING>(`view:${type.id}`);
  const view = kept ?? EVERYTHING;
  const settled = useDebounced(view);
  const wanted = { search: settled.search.trim() || null, filter: toFilterInput(type, settled) };
  const query = usePagedQuery(
    RecordRowsDocument,
    { type: type.id, ...wanted },
    (data) => data.records,
    { keepPrevious: true },
  );
  const title = type.attributes.find(({ key }) => key === type.titleAttribute);
  const others = type.attributes.filter((each) => each !== title).slice(0, SHOWN_ATTRIBUTES);
  return (
    <>
      <Row wrap>
        <SearchInput
          className={styles.search}
          label="Search records"
          maxLength={200}
          value={view.search}
          onValue={(search) => setView({ ...view, search })}
        />
        {view.rules.length === 0 && (
          <Button
            icon={<ListFilter />}
            onClick={() => setView({ ...view, rules: firstRules(type) })}
          >
            Filter
          </Button>
        )}
      </Row>
      <Filters type={type} value={view} onValue={(filter) => setView({ ...view, ...filter })} />
      {query.error?.code === "VALIDATION_FAILED" ? (
        <Callout tone="warning">
          {query.error.message.replace(/^`filter\S*`/, "A rule’s value")}
        </Callout>
      ) : (
        <PagedTable
          label="Records"
          query={query}
          columns={[
            {
              header: title?.name ?? "Title",
              cell: (record) => (
                <Row>
                  <Link href={recordPath(record.id)} className={styles.cell}>
                    {recordTitle(record)}
                  </Link>
                  <PrivateBadge visibility={record.visibility} />
                </Row>
              ),
            },
            ...valueColumns(others),
            {
              header: "Changed",
              hideOnPhone: true,
              cell: ({ updatedAt }) => <RelativeTime className={styles.cell} value={updatedAt} />,
            },
          ]}
          empty={
            (wanted.search ?? wanted.filter) ? (
              <Empty icon={<SearchX />} title="No record matches" />
            ) : (
              <Empty icon={<Box />} title="No records yet">
                People, agents and your own application can all add them.
              </Empty>
            )
          }
        />
      )}
    </>
  );
}

function DeleteDialog({ type, onClose }: { type: ObjectType; onClose: () => void }) {
  const [typed, setTyped] = useState("");
  const [, navigate] = useLocation();
  const remove = useMutation(RecordTypeDeleteDocument, {
    inlineError: true,
    onSuccess: () => navigate("/records"),
  });
  return (
    <FormDialog
      danger
      size="sm"
      title={`Delete ${type.name}?`}
      description="All its records go for good, with their history and documents. So do other people’s private ones."
      action="Delete"
      disabled={typed !== type.key}
      mutation={remove}
      onSubmit={() => remove.mutate({ input: { type: type.id, deleteRecords: true } })}
      onClose={onClose}
    >
      <Field label={`Type “${type.key}” to confirm`}>
        <Input autoComplete="off" value={typed} onValue={setTyped} />
      </Field>
    </FormDialog>
  );
}
