// A form whose texts come from `useEdits`, and the bar that saves it.

import type { AntiphonError } from "@antiphon/client";
import type { ReactNode } from "react";
import bar from "../definitions/definitions.module.css";
import { Button, Form, Row, Text } from "../ui";
import type { Edits } from "./useEdits";

interface Props {
  edits: Edits;
  mutation: { error: AntiphonError | null; isPending: boolean; reset: () => void };
  onSave: () => void;
  children: ReactNode;
}

export function EditsForm({ edits, mutation, onSave, children }: Props) {
  const dirty = edits.changes.size > 0;
  const clashing = edits.clashes.length > 0 && !mutation.isPending;
  const conflict = mutation.error?.code === "CONFLICT";
  function discard() {
    edits.discard();
    mutation.reset();
  }
  return (
    // Enter never replaces another's change: that takes the button which says so.
    <Form error={conflict ? null : mutation.error} onSubmit={() => dirty && !clashing && onSave()}>
      {children}
      {dirty && (
        <div className={bar.saveBar}>
          <div role="status" className={bar.grow}>
            {clashing || conflict ? (
              <>
                <Text strong>It was changed while you were editing</Text>
                <p>Yours are not saved yet. Saving replaces only what you changed.</p>
              </>
            ) : (
              <Text strong>Unsaved changes</Text>
            )}
          </div>
          <Row>
            <Button variant="ghost" onClick={discard}>
              Discard
            </Button>
            {clashing ? (
              <Button key="anyway" variant="primary" onClick={onSave}>
                Save anyway
              </Button>
            ) : (
              <Button type="submit" variant="primary" loading={mutation.isPending}>
                Save
              </Button>
            )}
          </Row>
        </div>
      )}
    </Form>
  );
}
