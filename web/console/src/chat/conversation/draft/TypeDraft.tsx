// An architect's draft of object types, folded above the composer.

import { ChevronDown, DraftingCompass } from "lucide-react";
import { lazy, useState } from "react";
import { useQuery } from "../../../data";
import { Boundary } from "../../../shell/Boundary";
import { plural } from "../../../ui";
import styles from "../cards/cards.module.css";
import { TypeDraftDocument } from "./draft.generated";

const Review = lazy(() => import("./Review"));

/** Mount it once the session has loaded, so that no change falls between this and the events. */
export function TypeDraft({ sessionId }: { sessionId: string }) {
  const draft = useQuery(TypeDraftDocument, { id: sessionId }).data?.schemaDraft;
  const [open, setOpen] = useState(false);
  if (!draft) return null;
  const names = draft.types.filter(({ change }) => change !== "UNCHANGED").map(({ name }) => name);
  if (draft.samples.length) names.push(plural(draft.samples.length, "sample record"));
  return (
    <details
      className={styles.plan}
      aria-label="Draft"
      open={open}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>
        <DraftingCompass />
        <strong>Draft to review</strong>
        <span>{names.join(", ")}</span>
        <ChevronDown />
      </summary>
      {open && (
        <Boundary>
          <Review draft={draft} />
        </Boundary>
      )}
    </details>
  );
}
