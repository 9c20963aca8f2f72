import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { useRef, type ReactNode } from "react";
import { Button } from "./Button";
import { cx } from "./cx";
import styles from "./Dialog.module.css";

interface Props {
  /** Omit it to show the dialog for as long as it is rendered. */
  open?: boolean;
  onClose: () => void;
  title: string;
  description?: ReactNode;
  size?: "sm" | "md" | "lg";
  children: ReactNode;
}

/** A modal, and a sheet on a phone. Once something is typed in it, a click outside leaves it open. */
export function Dialog({ open = true, ...props }: Props) {
  return open && <OpenDialog {...props} />;
}

/** A menu's item is gone by the time that the dialog closes, so its button stands for it. */
function focusedControl() {
  const button = document.activeElement?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  return button ? document.getElementById(button) : document.activeElement;
}

function OpenDialog({ onClose, title, description, size = "md", children }: Omit<Props, "open">) {
  const edited = useRef(false);
  const opener = useRef(focusedControl());
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className={styles.overlay}>
          <Radix.Content
            className={cx(styles.dialog, styles[size])}
            {...(description ? {} : { "aria-describedby": undefined })}
            onInput={() => {
              edited.current = true;
            }}
            onInteractOutside={(event) => {
              if (edited.current) event.preventDefault();
            }}
            onCloseAutoFocus={() => {
              if (opener.current instanceof HTMLElement) opener.current.focus();
            }}
          >
            <div className={styles.heading}>
              <Radix.Title>{title}</Radix.Title>
              {description && <Radix.Description>{description}</Radix.Description>}
            </div>
            {children}
            <Button
              className={styles.close}
              variant="ghost"
              size="sm"
              aria-label="Close"
              icon={<X />}
              onClick={onClose}
            />
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** The buttons that end a dialog or a form, with the main one last. */
export function Actions({ children }: { children: ReactNode }) {
  return <div className={styles.actions}>{children}</div>;
}
