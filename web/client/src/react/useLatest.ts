// Lets a long-lived callback see the props of the latest render.
import { useInsertionEffect, useRef } from "react";

export function useLatest<Value>(value: Value): { readonly current: Value } {
  const latest = useRef(value);
  useInsertionEffect(() => {
    latest.current = value;
  });
  return latest;
}
