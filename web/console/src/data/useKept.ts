// State that outlasts its component, for text that is typed and not yet saved.

import { useQueryClient } from "@tanstack/react-query";
import { useState } from "react";

/** It is kept in memory under `name`, until it is set to null or the page is closed. Never a secret. */
export function useKept<T>(name: string) {
  const cache = useQueryClient();
  const [value, setValue] = useState(cache.getQueryData<T | null>(["unsaved", name]) ?? null);
  function keep(next: T | null) {
    cache.setQueryDefaults(["unsaved"], { gcTime: Infinity });
    cache.setQueryData(["unsaved", name], next);
    setValue(next);
  }
  return [value, keep] as const;
}
