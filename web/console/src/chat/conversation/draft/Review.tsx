// What publishing a draft would do, and the buttons that settle it.

import { useMutation, useViewer } from "../../../data";
import { TypePreview } from "../../../records/TypePreview";
import { Badge, Button, Callout, humanize, Row, Stack, Text, useConfirm } from "../../../ui";
import { useConversing } from "../context";
import * as api from "./draft.generated";
import styles from "./Review.module.css";

const TONES = { ADDED: "success", CHANGED: "accent", REMOVED: "danger" } as const;

function Change({ change }: { change: keyof typeof TONES | "UNCHANGED" }) {
  return change !== "UNCHANGED" && <Badge tone={TONES[change]}>{humanize(change)}</Badge>;
}

export default function Review({ draft }: { draft: api.TypeDraftFragment }) {
  const { owns, asks } = useConversing();
  const publishes = useViewer().can("records:manage") && asks;
  const confirm = useConfirm();
  const publish = useMutation(api.TypeDraftPublishDocument, { success: "Published" });
  const discard = useMutation(api.TypeDraftDiscardDocument, { success: "Draft discarded" });
  const input = { sessionId: draft.sessionId, expectedRevision: draft.revision };
  const samplesOf = (key: string) => draft.samples.filter(({ typeKey }) => typeKey === key);
  const concerned = draft.types.filter(
    ({ key, change }) => change !== "UNCHANGED" || samplesOf(key).length,
  );
  const cleared = draft.types.flatMap(({ name, attributes }) =>
    attributes
      .filter((each) => each.discardsValues)
      .map((each) => `${name}: ${each.attribute.name}`),
  );

  async function onPublish() {
    const question = {
      title: "Publish, and clear stored values?",
      description: `Values that no longer fit are cleared for good, in ${cleared.join(", ")}.`,
      action: "Publish",
      danger: true,
    };
    if (!cleared.length || (await confirm(question))) publish.mutate({ input });
  }

  async function onDiscard() {
    const question = {
      title: "Discard this draft?",
      description: "The types and records that exist stay as they are.",
      action: "Discard",
      danger: true,
    };
    if (await confirm(question)) discard.mutate({ input });
  }

  return (
    <>
      <Stack gap={3} className={styles.types} role="group" aria-label="Drafted types" tabIndex={0}>
        {draft.problem && <Callout tone="warning">{draft.problem}</Callout>}
        {concerned.map((type) => (
          <TypePreview
            key={type.key}
            mark={<Change change={type.change} />}
            samples={samplesOf(type.key)}
            type={{
              ...type,
              attributes: type.attributes.map(({ attribute, change, discardsValues }) => ({
                ...attribute,
                mark: type.change === "CHANGED" && (
                  <>
                    <Change change={change} />
                    {discardsValues && <Badge tone="danger">Clears values</Badge>}
                  </>
                ),
              })),
            }}
          />
        ))}
      </Stack>
      <Row wrap between className={styles.foot}>
        <Text muted>
          {publishes
            ? draft.samples.length > 0 && "Samples become records that the workspace sees."
            : "Someone who manages records can publish this."}
        </Text>
        <Row>
          {(owns || publishes) && (
            <Button size="sm" loading={discard.isPending} onClick={() => void onDiscard()}>
              Discard
            </Button>
          )}
          {publishes && (
            <Button
              size="sm"
              variant="primary"
              disabled={Boolean(draft.problem)}
              loading={publish.isPending}
              onClick={() => void onPublish()}
            >
              Publish
            </Button>
          )}
        </Row>
      </Row>
    </>
  );
}
