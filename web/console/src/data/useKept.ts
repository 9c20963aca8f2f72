// State that outlasts its component, for what is typed and not yet saved.

import { useQueryClient, type Updater } from "@tanstack/react-query";
import { useState } from "react";

/** It is kept in memory under `name`, until it is set to null or the tab is closed. Not for secrets. */
export function useKept<T>(name: string) {
  const cache = useQueryClient();
  const key = ["unsaved", name];
  const [value, setValue] = useState(cache.getQueryData<T | null>(key) ?? null);
  function keep(next: Updater<T | null | undefined, T | null>) {
    cache.setQueryDefaults(["unsaved"], { gcTime: Infinity });
    setValue(cache.setQueryData<T | null>(key, next) ?? null);
  }
  return [value, keep] as const;
}
