// What a view shows when it has no data: not yet, none at all, or an error.

import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { cx } from "./cx";
import { errorMessage } from "./errors";
import { Spinner } from "./Spinner";
import styles from "./States.module.css";

export function Empty({
  icon,
  title,
  action,
  children,
}: {
  icon?: ReactNode;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className={styles.state}>
      {icon && <div className={styles.icon}>{icon}</div>}
      <p className={styles.title}>{title}</p>
      {children && <p className={styles.words}>{children}</p>}
      {action && <div className={styles.action}>{action}</div>}
    </div>
  );
}

/** It fades in late, so that a quick answer shows no flicker. */
export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div role="status" aria-label={label} className={cx(styles.state, styles.loading)}>
      <Spinner />
    </div>
  );
}

export function ErrorState({
  error,
  title = "This could not be loaded",
  onRetry,
}: {
  error: unknown;
  title?: string;
  onRetry?: () => unknown;
}) {
  return (
    <div role="alert" className={styles.failure}>
      <Empty
        icon={<CircleAlert />}
        title={title}
        action={
          onRetry && (
            <Button
              onClick={() => {
                onRetry();
              }}
            >
              Try again
            </Button>
          )
        }
      >
        {errorMessage(error)}
      </Empty>
    </div>
  );
}

export interface Loadable<T> {
  data: T | undefined;
  error: unknown;
  refetch: () => unknown;
}

/** A query's loading or error state, and then `children` with its data. */
export function Loaded<T>({
  query,
  children,
}: {
  query: Loadable<T>;
  children: (data: T) => ReactNode;
}) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} onRetry={query.refetch} /> : <Loading />;
}

const ICONS = {
  neutral: <Info />,
  accent: <Info />,
  success: <CircleCheck />,
  warning: <TriangleAlert />,
  danger: <CircleAlert />,
};

/** A note within a page. */
export function Callout({
  tone = "neutral",
  action,
  className,
  children,
}: {
  tone?: Tone;
  action?: ReactNode;
  className?: string | undefined;
  children: ReactNode;
}) {
  return (
    <div
      role={tone === "danger" ? "alert" : "status"}
      data-tone={tone}
      className={cx(styles.callout, className)}
    >
      {ICONS[tone]}
      <div className={styles.message}>{children}</div>
      {action}
    </div>
  );
}
