// The memory page of the workspace, a member, an agent, a routine or a record.

import type { ReactNode } from "react";
import { useMutation, useQuery, useRefresh } from "../data";
import { useKept } from "../data/useKept";
import {
  Actions,
  Button,
  Callout,
  Card,
  Field,
  Form,
  formatNumber,
  JsonView,
  Loaded,
  RelativeTime,
  Text,
  Textarea,
} from "../ui";
import { Disclosure } from "../ui/Disclosure";
import {
  MemoryEditorPageDocument,
  MemoryEditorSaveDocument,
  type MemoryEditorPageQuery,
} from "./memory.generated";

const MAX_CHARACTERS = 4000;

interface Props {
  subjectId: string;
  title?: string;
  description?: ReactNode;
  /** What else saving does. It shows once there is something to save. */
  warning?: ReactNode;
}

/** A card. Unsaved text is still there when the person comes back to it. */
export function MemoryEditor({ title = "Memory", description, ...props }: Props) {
  const query = useQuery(MemoryEditorPageDocument, { subjectId: props.subjectId });
  return (
    <Card title={title} description={description}>
      <Loaded query={query}>
        {({ memoryPage }) =>
          memoryPage ? (
            <PageForm key={props.subjectId} page={memoryPage} title={title} {...props} />
          ) : (
            <Text muted>You may not read this page.</Text>
          )
        }
      </Loaded>
    </Card>
  );
}

function PageForm({
  page,
  subjectId,
  title,
  warning,
}: Props & { title: string; page: NonNullable<MemoryEditorPageQuery["memoryPage"]> }) {
  const [edit, setEdit] = useKept<{ text: string; base: number }>(`memory:${subjectId}`);
  const refresh = useRefresh();
  const save = useMutation(MemoryEditorSaveDocument, { inlineError: true, success: "Saved" });
  const text = edit?.text ?? page.text;
  const stale = edit !== null && edit.base !== page.version && !save.isPending;

  function submit() {
    save.mutateAsync({ input: { subjectId, text, expectedVersion: page.version } }).then(
      () => setEdit(null),
      () => refresh([MemoryEditorPageDocument]),
    );
  }
  function discard() {
    setEdit(null);
    save.reset();
  }
  return (
    <Form error={save.error?.code === "CONFLICT" ? null : save.error} onSubmit={submit}>
      <Field
        label="Notes"
        name="text"
        hint={
          <>
            {formatNumber(text.length)} of {formatNumber(MAX_CHARACTERS)} characters.
            {page.canEdit && " Each new line is signed and dated."}
            {page.updatedAt && (
              <>
                {" "}
                Changed <RelativeTime value={page.updatedAt} />
              </>
            )}
          </>
        }
      >
        <Textarea
          rows={page.canEdit ? 6 : 2}
          aria-label={`Notes: ${title}`}
          placeholder={page.canEdit ? "One fact to a line" : "Nothing is noted yet."}
          readOnly={!page.canEdit || save.isPending}
          value={text}
          onValue={(typed) =>
            setEdit(typed === page.text ? null : { text: typed, base: edit?.base ?? page.version })
          }
        />
      </Field>
      {page.previousText !== null && (
        <Disclosure summary="Before it was last condensed">
          <JsonView label="earlier page" value={page.previousText} />
        </Disclosure>
      )}
      {stale && (
        <>
          <Callout tone="warning">
            The page was changed while you were editing. Saving replaces this text:
          </Callout>
          <JsonView label="page as it is now" value={page.text} />
        </>
      )}
      {edit && warning && <Callout tone="warning">{warning}</Callout>}
      {edit && (
        <Actions>
          <Button variant="ghost" onClick={discard}>
            Discard
          </Button>
          <Button type="submit" variant="primary" loading={save.isPending}>
            {stale ? "Save anyway" : "Save"}
          </Button>
        </Actions>
      )}
    </Form>
  );
}
