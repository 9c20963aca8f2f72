// Takes the files that are dropped on an element.

import { useEffect, useEffectEvent, useState, type RefObject } from "react";

/** Gives whether files are being held over it. */
export function useDrop(zone: RefObject<HTMLElement | null>, onFiles: (files: FileList) => void) {
  const [over, setOver] = useState(false);
  const handle = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") onFiles(event.dataTransfer.files);
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      zone.current?.addEventListener(type, handle, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [zone]);
  return over;
}
