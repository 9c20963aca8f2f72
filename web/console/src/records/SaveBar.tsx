// Ends a form whose texts come from `useEdits`.

import bar from "../definitions/definitions.module.css";
import { Button, errorCode, Row, Text } from "../ui";
import type { Edits } from "./useEdits";

interface Props {
  edits: Edits;
  save: { error: unknown; isPending: boolean; reset: () => void };
}

const isStale = (error: unknown) => Boolean(error) && errorCode(error) === "CONFLICT";

/** For the Form. The bar explains a conflict. */
export const unlessStale = (error: unknown) => (isStale(error) ? null : error);

export function SaveBar({ edits, save }: Props) {
  if (edits.changes.size === 0) return null;
  const clashing = edits.clashes.length > 0 && !save.isPending;
  return (
    <div className={bar.saveBar}>
      <div role="status" className={bar.grow}>
        <Text strong>
          {clashing || isStale(save.error)
            ? "It was changed while you were editing"
            : "Unsaved changes"}
        </Text>
        {(clashing || isStale(save.error)) && (
          <p>Yours are not saved yet. Saving replaces only what you changed.</p>
        )}
      </div>
      <Row>
        <Button
          variant="ghost"
          onClick={() => {
            edits.discard();
            save.reset();
          }}
        >
          Discard
        </Button>
        <Button type="submit" variant="primary" loading={save.isPending}>
          {clashing ? "Save anyway" : "Save"}
        </Button>
      </Row>
    </div>
  );
}
