// What a person has written, kept in this browser until the server has it.

import { useEffect, useRef } from "react";
import { store, stored } from "../../ui";

/** Gives back what `useKeep` wrote under this name. */
export function kept<Value>(name: string): Value | undefined {
  try {
    return (JSON.parse(stored(name) ?? "null") as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Null keeps nothing. When the name changes, as a new chat's does, the value moves with it. */
export function useKeep(name: string, value: object | null) {
  const before = useRef(name);
  useEffect(() => {
    if (before.current !== name) store(before.current, null);
    before.current = name;
    try {
      store(name, value && JSON.stringify(value));
    } catch {
      // The storage is full. The words are still on screen.
    }
  }, [name, value]);
}
