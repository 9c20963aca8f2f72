// The record that a new chat will be about, and the fields picked for the next message.

import { TextQuote, X } from "lucide-react";
import { Named } from "../../../records/RecordLink";
import { usePointing } from "../../../shell/pointing";
import { IconButton, Row, Text } from "../../../ui";
import { Chip } from "../Files";

export function Pointers({ subjectId }: { subjectId: string | undefined }) {
  const { picks, remove } = usePointing();
  return (
    <>
      {subjectId && (
        <Row>
          <Text muted>About</Text>
          <Named id={subjectId} />
        </Row>
      )}
      {picks.length > 0 && (
        <Row wrap role="group" aria-label="Picked fields">
          {picks.map((pick) => (
            <Chip
              key={`${pick.recordId}.${pick.attribute}`}
              icon={<TextQuote />}
              name={pick.name}
              detail={pick.value === undefined ? pick.title : `Unsaved · ${pick.title}`}
            >
              <IconButton
                size="sm"
                label={`Remove ${pick.name}`}
                icon={<X />}
                onClick={() => remove(pick)}
              />
            </Chip>
          ))}
        </Row>
      )}
    </>
  );
}
