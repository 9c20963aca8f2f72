// The controls that start things: a button with its dialog, a row's menu, and a question first.

import { Ellipsis, Pencil, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button, IconButton, Menu, MenuItem, useConfirm, type ButtonProps } from "../../ui";

type RenderDialog = (close: () => void) => ReactNode;

export function DialogButton({ dialog, ...button }: ButtonProps & { dialog: RenderDialog }) {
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

interface EditMenuProps {
  name: string;
  label?: string;
  icon?: ReactNode;
  dialog: RenderDialog;
  children: ReactNode;
}

/** A row's menu whose first item opens a dialog. */
export function EditMenu({
  name,
  label = "Edit",
  icon = <Pencil />,
  dialog,
  children,
}: EditMenuProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <RowMenu name={name}>
        <MenuItem icon={icon} onSelect={() => setOpen(true)}>
          {label}
        </MenuItem>
        {children}
      </RowMenu>
      {open && dialog(() => setOpen(false))}
    </>
  );
}

/** Its menu has closed by the time of `onDelete`, so keep the mutation outside it. */
export function DeleteItem({
  onDelete,
  ...question
}: {
  title: string;
  description: string;
  onDelete: () => void;
}) {
  const askFirst = useAskFirst();
  return (
    <MenuItem
      danger
      icon={<Trash2 />}
      onSelect={() => askFirst({ ...question, action: "Delete" }, onDelete)}
    >
      Delete
    </MenuItem>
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
