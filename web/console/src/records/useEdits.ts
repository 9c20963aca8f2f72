// Unsaved texts, laid over a record or a document as the server has it now.

import { useKept } from "../data/useKept";
import { useLeaveGuard } from "../shell/leaving";
import type { Texts } from "./values";

/** `over` is what was saved when the person began to change it. */
type Changes = ReadonlyMap<string, { text: string; over: string | undefined }>;

/** `path` is the page's. A chat may take its place unasked, since the changes outlast it. */
export function useEdits(path: string, saved: Texts) {
  const [kept, keep] = useKept<Changes>(path);
  const live = [...(kept ?? [])].filter(([key, { text }]) => (saved.get(key) ?? text) !== text);
  const changes: Texts = new Map(live.map(([key, { text }]) => [key, text]));
  const discard = () => keep(null);
  useLeaveGuard(changes.size > 0 && { within: [path, "/chat"], discard });
  return {
    changes,
    /** The keys that someone else has changed under these changes. */
    clashes: live.filter(([key, { over }]) => over !== saved.get(key)).map(([key]) => key),
    bind: (key: string) => ({
      value: changes.get(key) ?? saved.get(key) ?? "",
      onValue(text: string) {
        const next = new Map(live);
        if (text === saved.get(key)) next.delete(key);
        else next.set(key, { text, over: next.get(key)?.over ?? saved.get(key) });
        keep(next);
      },
    }),
    discard,
    /** Once `changes` are saved as `now`. What was typed meanwhile is still to be saved. */
    settle(now: Texts) {
      keep((typed) => {
        const later = [...(typed ?? [])].filter(([key, { text }]) => changes.get(key) !== text);
        return new Map(later.map(([key, { text }]) => [key, { text, over: now.get(key) }]));
      });
    },
  };
}

export type Edits = ReturnType<typeof useEdits>;
