import { useState } from "react";
import { Actions, Button, Dialog, Field, Form, Input } from "../../ui";
import { useUpdate, type Details } from "../details";

export function RenameDialog({ session, onClose }: { session: Details; onClose: () => void }) {
  const [title, setTitle] = useState(session.title ?? "");
  const update = useUpdate(session.id);
  return (
    <Dialog size="sm" title="Rename this chat" onClose={onClose}>
      <Form onSubmit={() => update({ title: title.trim() || null }, onClose)}>
        <Field label="Title" name="title">
          <Input maxLength={500} value={title} onValue={setTitle} />
        </Field>
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary">
            Rename
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
