import { useSyncExternalStore } from "react";
import { formatDateTime, formatRelative } from "./format";

function everyHalfMinute(tick: () => void) {
  const timer = setInterval(tick, 30_000);
  return () => {
    clearInterval(timer);
  };
}

/** "5 min. ago", kept current, with the exact time on hover. */
export function RelativeTime({
  value,
  className,
}: {
  value: string;
  className?: string | undefined;
}) {
  const words = useSyncExternalStore(everyHalfMinute, () => formatRelative(value, Date.now()));
  return (
    <time dateTime={value} title={formatDateTime(value)} className={className}>
      {words}
    </time>
  );
}
