import { MessageSquare, Trash2 } from "lucide-react";
import { Prose } from "../../chat/conversation/Prose";
import { useMutation, usePagedQuery, useViewer } from "../../data";
import { useKept } from "../../data/useKept";
import { useAskFirst } from "../../settings/parts/actions";
import { Actions, Button, Empty, Field, Form, IconButton, Row, Textarea } from "../../ui";
import { Byline, Entries } from "./Entries";
import {
  RecordCommentDeleteDocument,
  RecordCommentDocument,
  RecordCommentsDocument,
} from "./record.generated";

const REFRESH = { refresh: [RecordCommentsDocument] };
const QUESTION = {
  title: "Delete this comment?",
  description: "It cannot be restored.",
  action: "Delete",
};

export function Comments({ recordId }: { recordId: string }) {
  const { can, member } = useViewer();
  const query = usePagedQuery(
    RecordCommentsDocument,
    { id: recordId },
    (data) => data.record?.comments,
  );
  const remove = useMutation(RecordCommentDeleteDocument, REFRESH);
  const askFirst = useAskFirst();
  const mayDelete = (author: { id: string } | null) =>
    can("records:write") &&
    (can("records:manage") || (author !== null && author.id === member?.id));
  return (
    <>
      {can("records:write") && <NewComment recordId={recordId} />}
      <Entries
        label="Comments"
        query={query}
        empty={<Empty icon={<MessageSquare />} title="No comments yet" />}
      >
        {({ id, text, author, definition, createdAt }) => (
          <>
            <Row between>
              <Byline person={author} definition={definition} time={createdAt} />
              {mayDelete(author) && (
                <IconButton
                  size="sm"
                  label="Delete the comment"
                  icon={<Trash2 />}
                  onClick={() => askFirst(QUESTION, () => remove.mutate({ id }))}
                />
              )}
            </Row>
            <Prose text={text} />
          </>
        )}
      </Entries>
    </>
  );
}

function NewComment({ recordId }: { recordId: string }) {
  const [text, setText] = useKept<string>(`comment:${recordId}`);
  const post = useMutation(RecordCommentDocument, {
    ...REFRESH,
    inlineError: true,
    onSuccess: () => setText(null),
  });
  return (
    <Form
      error={post.error}
      onSubmit={() => post.mutate({ input: { recordId, text: text ?? "" } })}
    >
      <Field label="New comment" name="text" hint="Markdown. Whoever sees the record can read it.">
        <Textarea
          required
          rows={2}
          readOnly={post.isPending}
          value={text ?? ""}
          onValue={setText}
        />
      </Field>
      <Actions>
        <Button type="submit" variant="primary" loading={post.isPending}>
          Comment
        </Button>
      </Actions>
    </Form>
  );
}
