// Short messages in a corner. F8 moves the keyboard's focus to them.

import { CircleAlert, CircleCheck, Info, X } from "lucide-react";
import { Toast as Radix } from "radix-ui";
import { createContext, useMemo, useState, type ReactNode } from "react";
import { Button } from "./Button";
import styles from "./toast.module.css";
import { useProvided } from "./useProvided";

const SHOWN_AT_ONCE = 3;
const ICONS = { accent: <Info />, success: <CircleCheck />, danger: <CircleAlert /> };

interface Toast {
  /** A second toast with the same id replaces the first. */
  id?: string;
  title: string;
  body?: string;
  tone?: keyof typeof ICONS;
  /** Stays until it is dismissed. */
  sticky?: boolean;
  action?: { label: string; run: () => void } | undefined;
  onClose?: () => void;
}

const Context = createContext<{
  show: (toast: Toast) => void;
  dismiss: (id: string) => void;
} | null>(null);

export function useToast() {
  return useProvided(Context);
}

export function ToastProvider({ children }: { children: ReactNode }) {
  const [toasts, setToasts] = useState<(Toast & { id: string })[]>([]);
  const api = useMemo(
    () => ({
      show(toast: Toast) {
        const id = toast.id ?? `${toast.title}\n${toast.body ?? ""}`;
        setToasts((all) => [...all.filter((each) => each.id !== id), { ...toast, id }]);
      },
      dismiss(id: string) {
        setToasts((all) => all.filter((each) => each.id !== id));
      },
    }),
    [],
  );
  return (
    <Context value={api}>
      {children}
      <Radix.Provider duration={6000}>
        {toasts
          .slice(-SHOWN_AT_ONCE)
          .map(({ id, title, body, tone = "accent", sticky, action, onClose }) => (
            <Radix.Root
              key={id}
              className={styles.toast}
              data-tone={tone}
              {...(sticky && { duration: Infinity })}
              onOpenChange={() => {
                api.dismiss(id);
                onClose?.();
              }}
            >
              {ICONS[tone]}
              <div className={styles.words}>
                <Radix.Title className={styles.title}>{title}</Radix.Title>
                {body && <Radix.Description className={styles.body}>{body}</Radix.Description>}
              </div>
              {action && (
                <Radix.Action asChild altText={action.label}>
                  <Button size="sm" onClick={action.run}>
                    {action.label}
                  </Button>
                </Radix.Action>
              )}
              <Radix.Close asChild>
                <Button
                  className={styles.close}
                  variant="ghost"
                  size="sm"
                  aria-label="Dismiss"
                  icon={<X />}
                />
              </Radix.Close>
            </Radix.Root>
          ))}
        <Radix.Viewport className={styles.viewport} />
      </Radix.Provider>
    </Context>
  );
}
