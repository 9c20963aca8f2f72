// Unsaved changes, laid over a definition as the server has it.

import { useMutation, useRefresh } from "../data";
import { useKept } from "../data/useKept";
import { useLeaveGuard } from "../shell/leaving";
import { EditedDefinitionDocument, SaveDefinitionDocument } from "./definition.generated";
import { differences, toDraft, toInput, type Draft } from "./draft";
import { pathOf, type Definition } from "./kinds";

interface Unsaved {
  changes: Partial<Draft>;
  /** The version on which the first of them was made. */
  base: number;
}

export function useEditor(definition: Definition) {
  // The Back button cannot be asked about, so the changes wait for the person's return.
  const [unsaved, setUnsaved] = useKept<Unsaved>(definition.id);
  const discard = () => setUnsaved(null);
  const refresh = useRefresh();
  const save = useMutation(SaveDefinitionDocument, { inlineError: true, success: "Saved" });
  const saved = toDraft(definition);
  const changes = differences(saved, unsaved?.changes ?? {});
  const dirty = Object.keys(changes).length > 0;
  const base = unsaved && dirty ? unsaved.base : definition.version;
  const stale = base !== definition.version && !save.isPending;
  useLeaveGuard(dirty && { within: pathOf(definition), discard });

  return {
    draft: { ...saved, ...changes },
    dirty,
    /** Someone saved another version under these changes. */
    stale,
    saving: save.isPending,
    error: stale && save.error?.code === "CONFLICT" ? null : save.error,
    change: (more: Partial<Draft>) =>
      setUnsaved({ base, changes: differences(saved, { ...changes, ...more }) }),
    discard: () => {
      discard();
      save.reset();
    },
    save: (expectedVersion = base) => {
      save.mutate(
        { input: { definitionId: definition.id, expectedVersion, ...toInput(changes) } },
        {
          // Whatever was typed while it was being saved is still to be saved.
          onSuccess: ({ applySetup }) =>
            setUnsaved((now) => ({
              base: applySetup.definition.version,
              changes: differences({ ...saved, ...changes }, now?.changes ?? {}),
            })),
          onError: () => void refresh([EditedDefinitionDocument]),
        },
      );
    },
  };
}

export type Editor = ReturnType<typeof useEditor>;
