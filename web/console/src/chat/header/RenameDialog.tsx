import { useState } from "react";
import { useMutation } from "../../data";
import { Actions, Button, Dialog, Field, Form, Input } from "../../ui";
import { ConversationUpdateDocument } from "../conversation/conversation.generated";
import type { Details } from "../details";
import { ChatDetailsDocument } from "../details.generated";

export function RenameDialog({ session, onClose }: { session: Details; onClose: () => void }) {
  const [title, setTitle] = useState(session.title ?? "");
  const update = useMutation(ConversationUpdateDocument, {
    inlineError: true,
    refresh: [ChatDetailsDocument],
    onSuccess: onClose,
  });
  const input = { sessionId: session.id, title: title.trim() || null };
  return (
    <Dialog size="sm" title="Rename this chat" onClose={onClose}>
      <Form error={update.error} onSubmit={() => update.mutate({ input })}>
        <Field label="Title" name="title">
          <Input maxLength={500} value={title} onValue={setTitle} />
        </Field>
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={update.isPending}>
            Rename
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
