// A record's values, to edit or to point a chat at.

import { MessageCircleQuestionMark } from "lucide-react";
import { useMutation, useRefresh, useViewer } from "../../data";
import { Copyable } from "../../settings/parts/values";
import { useChatPlace } from "../../shell/chatPlace";
import { MAX_PICKS, usePointing } from "../../shell/pointing";
import { Card, Facts, Field, IconButton, RelativeTime, Stack, Text, useToast } from "../../ui";
import { EditsForm } from "../EditsForm";
import { recordTitle } from "../names";
import styles from "../records.module.css";
import type { Edits } from "../useEdits";
import { Value } from "../Value";
import { ValueInput } from "../ValueInput";
import { toTexts, toValues, valueOf, type Attribute } from "../values";
import {
  RecordPageDocument,
  RecordUpdateDocument,
  type OpenedRecordFragment,
} from "./record.generated";

interface Props {
  record: OpenedRecordFragment;
  edits: Edits;
}

export function Details({ record, edits }: Props) {
  const { attributes } = record.type;
  const { can, member } = useViewer();
  const refresh = useRefresh();
  const save = useMutation(RecordUpdateDocument, { inlineError: true, success: "Saved" });
  function submit() {
    const values = toValues(attributes, edits.changes);
    save
      .mutateAsync({ input: { recordId: record.id, expectedVersion: record.version, values } })
      .then(
        ({ updateRecord }) => edits.settle(toTexts(attributes, updateRecord.record.values)),
        () => refresh([RecordPageDocument]),
      );
  }
  const Shown = can("records:write") ? Editable : Readable;
  return (
    <EditsForm edits={edits} mutation={save} onSave={submit}>
      <Card>
        {attributes.map((attribute) => (
          <div key={attribute.key} className={styles.field}>
            <Shown {...{ record, edits, attribute }} />
            {member && can("chat") && <PickButton record={record} attribute={attribute} />}
          </div>
        ))}
      </Card>
      <Card>
        <Facts
          items={{
            Owner: record.owner?.name ?? "Nobody",
            "Seen by": record.visibility === "PRIVATE" ? "You alone" : "The workspace",
            Created: <RelativeTime value={record.createdAt} />,
            Changed: <RelativeTime value={record.updatedAt} />,
            Id: <Copyable value={record.id} label="id" />,
            "External id": record.externalId && (
              <Copyable value={record.externalId} label="external id" />
            ),
          }}
        />
      </Card>
    </EditsForm>
  );
}

function Editable({ record, edits, attribute }: Props & { attribute: Attribute }) {
  const { key, name, type } = attribute;
  const value = valueOf(record.values, key);
  const saved = <Value type={type} value={value} />;
  const isLink =
    ["URL", "EMAIL", "RECORD"].includes(type) && value !== null && !edits.changes.has(key);
  return (
    <Field
      label={name}
      name={`values.${key}`}
      hint={
        edits.clashes.includes(key) ? (
          <>Changed meanwhile to: {saved}</>
        ) : (
          isLink && <>Open {saved}</>
        )
      }
    >
      <ValueInput
        attribute={attribute}
        short={key === record.type.titleAttribute}
        {...edits.bind(key)}
      />
    </Field>
  );
}

function Readable({ record, attribute: { key, name, type } }: Props & { attribute: Attribute }) {
  return (
    <Stack gap={1}>
      <Text muted small>
        {name}
      </Text>
      <div className={styles.read}>
        <Value type={type} value={valueOf(record.values, key)} />
      </div>
    </Stack>
  );
}

function PickButton({
  record,
  attribute: { key, name },
}: {
  record: Props["record"];
  attribute: Attribute;
}) {
  const { picks, add, remove } = usePointing();
  const place = useChatPlace();
  const toast = useToast();
  const picked = picks.find((each) => each.recordId === record.id && each.attribute === key);
  function toggle() {
    if (picked) return remove(picked);
    if (picks.length >= MAX_PICKS)
      return toast.show({ title: `A message can point at ${MAX_PICKS} fields at most` });
    add({ recordId: record.id, title: recordTitle(record), attribute: key, name });
    if (!place.panelOpen) place.openChat({ subjectId: record.id });
  }
  return (
    <IconButton
      label={`Ask about ${name}`}
      aria-pressed={Boolean(picked)}
      icon={<MessageCircleQuestionMark />}
      onClick={toggle}
    />
  );
}
