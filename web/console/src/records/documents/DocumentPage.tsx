// One document, to read or to edit.

import { useState } from "react";
import { useLocation } from "wouter";
import { Prose } from "../../chat/conversation/Prose";
import { useMutation, useQuery, useRefresh, useViewer } from "../../data";
import { DeleteItem, RowMenu } from "../../settings/parts/actions";
import {
  Card,
  Field,
  Input,
  JsonView,
  Loaded,
  Page,
  RelativeTime,
  Segmented,
  Text,
  Textarea,
} from "../../ui";
import { Disclosure } from "../../ui/Disclosure";
import { EditsForm } from "../EditsForm";
import { Missing } from "../Missing";
import { documentPath, DOCUMENTS_PATH, recordPath, recordTitle } from "../names";
import { useEdits, type Edits } from "../useEdits";
import { PrivateBadge, VisibilityItem } from "../visibility";
import {
  DocumentDeleteDocument,
  DocumentUpdateDocument,
  RecordsDocumentDocument,
  type OpenedDocumentFragment,
} from "./documents.generated";

interface Props {
  page: OpenedDocumentFragment;
}

const MODES = [
  { value: "read", label: "Read" },
  { value: "edit", label: "Edit" },
] as const;

const textsOf = ({ title, content }: { title: string; content: string }) =>
  new Map(Object.entries({ title, content }));

const backOf = ({ record }: OpenedDocumentFragment) =>
  record
    ? { href: recordPath(record.id, "documents"), label: recordTitle(record) }
    : { href: DOCUMENTS_PATH, label: "Documents" };

export function DocumentPage({ id }: { id: string }) {
  return (
    <Loaded query={useQuery(RecordsDocumentDocument, { id })}>
      {({ document }) => (document ? <Found page={document} /> : <Missing noun="document" />)}
    </Loaded>
  );
}

function Found({ page }: Props) {
  const writes = useViewer().can("records:write");
  const edits = useEdits(documentPath(page.id), textsOf(page));
  const [mode, setMode] = useState<"read" | "edit">(
    writes && (!page.content || edits.changes.size > 0) ? "edit" : "read",
  );
  const refresh = useRefresh();
  const save = useMutation(DocumentUpdateDocument, { inlineError: true, success: "Saved" });
  function submit() {
    const input = {
      documentId: page.id,
      expectedVersion: page.version,
      ...Object.fromEntries(edits.changes),
    };
    save.mutateAsync({ input }).then(
      ({ updateDocument }) => edits.settle(textsOf(updateDocument.document)),
      () => refresh([RecordsDocumentDocument]),
    );
  }
  const content = edits.bind("content").value;
  return (
    <Page
      width="narrow"
      title={page.title}
      description={
        <>
          {page.owner && `Made by ${page.owner.name}. `}Changed{" "}
          <RelativeTime value={page.updatedAt} />
        </>
      }
      back={backOf(page)}
      actions={
        <>
          <PrivateBadge visibility={page.visibility} />
          {writes && <Segmented label="View" options={MODES} value={mode} onValue={setMode} />}
          {writes && <More page={page} onGone={edits.discard} />}
        </>
      }
    >
      <EditsForm edits={edits} mutation={save} onSave={submit}>
        <Card>
          {mode === "edit" ? (
            <Editor page={page} edits={edits} />
          ) : content ? (
            <Prose text={content} />
          ) : (
            <Text muted>Nothing is written yet.</Text>
          )}
        </Card>
      </EditsForm>
    </Page>
  );
}

function Editor({ page, edits }: Props & { edits: Edits }) {
  return (
    <>
      <Field label="Title" name="title">
        <Input required maxLength={200} {...edits.bind("title")} />
      </Field>
      <Field label="Content" name="content" hint="Markdown. Read shows how it will look.">
        <Textarea mono rows={12} {...edits.bind("content")} />
      </Field>
      {edits.clashes.includes("content") && (
        <Disclosure summary="What was saved meanwhile">
          <JsonView label="saved content" value={page.content} />
        </Disclosure>
      )}
    </>
  );
}

function More({ page, onGone }: Props & { onGone: () => void }) {
  const [, navigate] = useLocation();
  const update = useMutation(DocumentUpdateDocument);
  const remove = useMutation(DocumentDeleteDocument, {
    onSuccess() {
      onGone();
      navigate(backOf(page).href, { replace: true });
    },
  });
  return (
    <RowMenu name={page.title}>
      {page.visibility && (
        <VisibilityItem
          owner={page.owner}
          value={page.visibility}
          onValue={(visibility) => update.mutate({ input: { documentId: page.id, visibility } })}
        />
      )}
      <DeleteItem
        title={`Delete ${page.title}?`}
        description="It cannot be restored."
        onDelete={() => remove.mutate({ id: page.id })}
      />
    </RowMenu>
  );
}
