// The rail where there is no room for it: on a phone, and in the side panel.

import { Menu, X } from "lucide-react";
import { Dialog } from "radix-ui";
import { useState } from "react";
import { useChatPlace } from "../../shell/chatPlace";
import { Button, VisuallyHidden } from "../../ui";
import { Rail } from "./Rail";
import styles from "./RailDrawer.module.css";

export function RailDrawer({ side }: { side: "left" | "right" }) {
  const [open, setOpen] = useState(false);
  const { openChat } = useChatPlace();
  return (
    <Dialog.Root open={open} onOpenChange={setOpen}>
      <Dialog.Trigger asChild>
        <Button
          variant="ghost"
          size="sm"
          className={styles.button}
          aria-label="Show chats"
          icon={<Menu />}
        />
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className={styles.overlay} />
        <Dialog.Content
          className={styles.drawer}
          data-side={side}
          aria-describedby={undefined}
          onOpenAutoFocus={(event) => {
            // The first button would show its tooltip, and the search would raise a keyboard.
            event.preventDefault();
            if (event.target instanceof HTMLElement) event.target.focus();
          }}
        >
          <VisuallyHidden>
            <Dialog.Title>Chats</Dialog.Title>
          </VisuallyHidden>
          <Rail
            onOpen={(target) => {
              setOpen(false);
              openChat(target);
            }}
            controls={
              <Dialog.Close asChild>
                <Button
                  variant="ghost"
                  size="sm"
                  className={styles.button}
                  aria-label="Close"
                  icon={<X />}
                />
              </Dialog.Close>
            }
          />
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
