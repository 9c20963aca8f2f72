// Asks before an action that is hard to undo.

import { createContext, useCallback, useState, type ReactNode } from "react";
import { Button } from "./Button";
import { Actions, Dialog } from "./Dialog";
import { useProvided } from "./useProvided";

interface Question {
  title: string;
  description: string;
  /** The confirming button's verb, as in "Delete". */
  action: string;
  danger?: boolean;
}

const Context = createContext<((question: Question) => Promise<boolean>) | null>(null);

/** `if (await confirm({ ... })) remove.mutate(...)` */
export function useConfirm() {
  return useProvided(Context);
}

export function ConfirmProvider({ children }: { children: ReactNode }) {
  const [asked, setAsked] = useState<Question & { resolve: (yes: boolean) => void }>();
  const confirm = useCallback(
    (question: Question) =>
      new Promise<boolean>((resolve) => {
        setAsked({ ...question, resolve });
      }),
    [],
  );
  const answer = (yes: boolean) => () => {
    asked?.resolve(yes);
    setAsked(undefined);
  };
  return (
    <Context value={confirm}>
      {children}
      {asked && (
        <Dialog
          size="sm"
          title={asked.title}
          description={asked.description}
          onClose={answer(false)}
        >
          <Actions>
            <Button onClick={answer(false)}>Cancel</Button>
            <Button variant={asked.danger ? "danger" : "primary"} onClick={answer(true)}>
              {asked.action}
            </Button>
          </Actions>
        </Dialog>
      )}
    </Context>
  );
}
