// All documents, or those on one record.

import { FileText, Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useMutation, usePagedQuery, useViewer } from "../../data";
import { DialogButton } from "../../settings/parts/actions";
import { FormDialog } from "../../settings/parts/FormDialog";
import {
  Empty,
  Field,
  Input,
  PagedTable,
  RelativeTime,
  Row,
  SearchInput,
  useDebounced,
} from "../../ui";
import { documentPath } from "../names";
import { RecordLink } from "../RecordLink";
import styles from "../records.module.css";
import { PrivateBadge, PrivateCheckbox, type Visibility } from "../visibility";
import { DocumentCreateDocument, RecordsDocumentsDocument } from "./documents.generated";

export function DocumentList({ recordId }: { recordId?: string }) {
  const { can } = useViewer();
  const [typed, setTyped] = useState("");
  const search = useDebounced(typed.trim()) || null;
  const query = usePagedQuery(
    RecordsDocumentsDocument,
    { recordId, search },
    (data) => data.documents,
    { keepPrevious: true },
  );
  return (
    <>
      <Row wrap between>
        <SearchInput
          className={styles.search}
          label="Search documents"
          maxLength={500}
          value={typed}
          onValue={setTyped}
        />
        {can("records:write") && (
          <DialogButton
            variant="primary"
            icon={<Plus />}
            dialog={(close) => <NewDocumentDialog recordId={recordId} onClose={close} />}
          >
            New document
          </DialogButton>
        )}
      </Row>
      <PagedTable
        label="Documents"
        query={query}
        columns={[
          {
            header: "Title",
            cell: ({ id, title, visibility, record }) => (
              <Row wrap>
                <Link href={documentPath(id)} className={styles.words}>
                  {title}
                </Link>
                <PrivateBadge visibility={visibility} />
                {record && !recordId && <RecordLink record={record} />}
              </Row>
            ),
          },
          {
            header: "Made by",
            hideOnPhone: true,
            cell: ({ owner }) => owner?.name ?? "The application",
          },
          {
            header: "Changed",
            cell: ({ updatedAt }) => <RelativeTime className={styles.cell} value={updatedAt} />,
          },
        ]}
        empty={
          search ? (
            <Empty icon={<SearchX />} title="No document matches" />
          ) : (
            <Empty icon={<FileText />} title="No documents yet">
              A document is a Markdown page that people and agents can both read and write.
            </Empty>
          )
        }
      />
    </>
  );
}

function NewDocumentDialog({ recordId, onClose }: { recordId?: string; onClose: () => void }) {
  const [title, setTitle] = useState("");
  const [visibility, setVisibility] = useState<Visibility>("WORKSPACE");
  const [, navigate] = useLocation();
  const create = useMutation(DocumentCreateDocument, {
    inlineError: true,
    onSuccess({ createDocument }) {
      onClose();
      navigate(documentPath(createDocument.document.id));
    },
  });
  const submit = () =>
    create.mutate({ input: recordId ? { title, recordId } : { title, visibility } });
  return (
    <FormDialog
      size="sm"
      title="New document"
      action="Create"
      mutation={create}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Title" name="title">
        <Input required maxLength={200} value={title} onValue={setTitle} />
      </Field>
      {!recordId && <PrivateCheckbox value={visibility} onValue={setVisibility} />}
    </FormDialog>
  );
}
