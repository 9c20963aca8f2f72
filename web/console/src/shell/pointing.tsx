// What the next message says of records: the one on screen, and the fields that were picked.

import { createContext, useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { useProvided } from "../ui";

export const MAX_PICKS = 5;

export interface PickedField {
  recordId: string;
  /** The record's. */
  title: string;
  attribute: string;
  /** The attribute's. */
  name: string;
}

function usePointer() {
  const [openRecordId, setOpen] = useState<string>();
  const [picked, setPicked] = useState<PickedField[]>([]);
  // By record, then attribute. They outlast the page, whose place a full-screen chat takes.
  const [unsaved, setUnsaved] = useState<Record<string, Map<string, unknown>>>({});
  const picks = picked.map((each) => ({
    ...each,
    value: unsaved[each.recordId]?.get(each.attribute),
  }));
  return {
    openRecordId,
    /** `value` is undefined unless the field has been changed and not saved. */
    picks,
    add: (field: PickedField) => setPicked([...picked, field]),
    remove: ({ recordId, attribute }: PickedField) =>
      setPicked(
        picked.filter((each) => each.recordId !== recordId || each.attribute !== attribute),
      ),
    /** The picks for `sendMessage`, which are then forgotten. */
    take() {
      setPicked([]);
      return picks.map(({ recordId, attribute, value }) => ({ recordId, attribute, value }));
    },
    setOpen,
    setUnsaved,
  };
}

const Context = createContext<ReturnType<typeof usePointer> | null>(null);

export function PointingProvider({ children }: { children: ReactNode }) {
  return <Context value={usePointer()}>{children}</Context>;
}

export function usePointing() {
  return useProvided(Context);
}

/** For a record's page. `values` are those that are not saved yet. */
export function useOpenRecord(id: string, values: Record<string, unknown>) {
  const { setOpen, setUnsaved } = usePointing();
  useEffect(() => {
    setOpen(id);
    return () => setOpen(undefined);
  }, [id, setOpen]);
  const publish = useEffectEvent(() =>
    setUnsaved((all) => ({ ...all, [id]: new Map(Object.entries(values)) })),
  );
  const fingerprint = JSON.stringify(values);
  useEffect(() => publish(), [id, fingerprint]);
}
