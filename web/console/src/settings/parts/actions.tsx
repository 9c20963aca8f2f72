// The controls that start things: a button with its dialog, a row's menu, and a question first.

import { Ellipsis } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button, IconButton, Menu, useConfirm, type ButtonProps } from "../../ui";

export function DialogButton({
  dialog,
  ...button
}: ButtonProps & { dialog: (close: () => void) => ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}

export function RowMenu({ name, children }: { name: string; children: ReactNode }) {
  return (
    <Menu trigger={<IconButton size="sm" label={`Actions for ${name}`} icon={<Ellipsis />} />}>
      {children}
    </Menu>
  );
}

/** Gives a function that runs a destructive action once the person has agreed to it. */
export function useAskFirst() {
  const confirm = useConfirm();
  return (question: Parameters<typeof confirm>[0], run: () => void) => {
    void confirm({ danger: true, ...question }).then((agreed) => {
      if (agreed) run();
    });
  };
}
