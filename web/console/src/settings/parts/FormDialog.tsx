// A dialog around one mutation's form.

import type { ReactNode } from "react";
import { Actions, Button, Dialog, Form } from "../../ui";

interface Props {
  title: string;
  description?: ReactNode;
  size?: "sm" | "md" | "lg";
  /** The submit button's words. */
  action: string;
  danger?: boolean;
  disabled?: boolean;
  mutation: { error: unknown; isPending: boolean };
  onSubmit: () => void;
  onClose: () => void;
  /** Takes the form's place, as a new secret does. */
  result?: ReactNode;
  children: ReactNode;
}

export function FormDialog(props: Props) {
  const { action, danger, disabled, mutation, onSubmit, result, children, ...dialog } = props;
  return (
    <Dialog {...dialog}>
      {result ? (
        <>
          {result}
          <Actions>
            <Button variant="primary" onClick={dialog.onClose}>
              Done
            </Button>
          </Actions>
        </>
      ) : (
        <Form error={mutation.error} onSubmit={onSubmit}>
          {children}
          <Actions>
            <Button onClick={dialog.onClose}>Cancel</Button>
            <Button
              type="submit"
              variant={danger ? "danger" : "primary"}
              disabled={disabled}
              loading={mutation.isPending}
            >
              {action}
            </Button>
          </Actions>
        </Form>
      )}
    </Dialog>
  );
}
