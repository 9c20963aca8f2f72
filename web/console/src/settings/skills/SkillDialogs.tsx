// Writes a skill as its SKILL.md. Text that was not saved is there when the dialog opens again.

import { useMutation, useQuery, useRefresh } from "../../data";
import { useKept } from "../../data/useKept";
import { Button, Callout, Field, Loaded, Row, Text, Textarea } from "../../ui";
import { FileButton } from "../parts/FileButton";
import { FormDialog } from "../parts/FormDialog";
import {
  SettingsCreateSkillDocument,
  SettingsSkillTextDocument,
  SettingsUpdateSkillDocument,
  type SettingsSkillsQuery,
} from "./skills.generated";

export type Skill = SettingsSkillsQuery["skills"]["nodes"][number];

const MAX_BYTES = 400_000; // 100,000 characters of any kind
const BLANK = "---\nname: \ndescription: \n---\n\n";

export function NewSkillDialog({ onClose }: { onClose: () => void }) {
  const [text, setText] = useKept<string>("skill:new");
  const create = useMutation(SettingsCreateSkillDocument, {
    inlineError: true,
    onSuccess() {
      setText(null);
      onClose();
    },
  });
  return (
    <FormDialog
      size="lg"
      title="New skill"
      action="Save skill"
      mutation={create}
      onSubmit={() => create.mutate({ text: text ?? BLANK })}
      onClose={onClose}
    >
      <SkillText saved={BLANK} typed={text} onTyped={setText} />
    </FormDialog>
  );
}

export function EditSkillDialog({ skill, onClose }: { skill: Skill; onClose: () => void }) {
  const query = useQuery(SettingsSkillTextDocument, { id: skill.id });
  const refresh = useRefresh();
  const [edit, setEdit] = useKept<{ text: string; base: number }>(`skill:${skill.id}`);
  const update = useMutation(SettingsUpdateSkillDocument, {
    inlineError: true,
    onSuccess() {
      setEdit(null);
      onClose();
    },
  });
  const latest = query.data?.skill?.latest;
  const stale = edit && latest && edit.base !== latest.number;

  function submit() {
    if (!edit || !latest) return;
    const input = { skillId: skill.id, text: edit.text, expectedVersion: latest.number };
    update.mutate({ input }, { onError: () => void refresh([SettingsSkillTextDocument]) });
  }
  return (
    <FormDialog
      size="lg"
      title={`Edit ${skill.name}`}
      description="Saving adds a version. Chats use it at once, and runs once they adopt it."
      action={stale ? "Save anyway" : "Save skill"}
      disabled={!edit || !latest}
      mutation={update.error?.code === "CONFLICT" ? { isPending: false, error: null } : update}
      onSubmit={submit}
      onClose={onClose}
    >
      {stale && (
        <Callout tone="warning">
          Version {latest.number} was saved while you were editing. Your text will take its place.
        </Callout>
      )}
      <Loaded query={query}>
        {() =>
          latest ? (
            <SkillText
              saved={latest.text}
              typed={edit?.text ?? null}
              onTyped={(text) =>
                setEdit(text === null ? null : { text, base: edit?.base ?? latest.number })
              }
            />
          ) : (
            <Text muted>This skill has been deleted.</Text>
          )
        }
      </Loaded>
    </FormDialog>
  );
}

interface TextProps {
  saved: string;
  typed: string | null;
  onTyped: (text: string | null) => void;
}

function SkillText({ saved, typed, onTyped }: TextProps) {
  return (
    <>
      <Field
        label="SKILL.md"
        name="text"
        hint="The name is of lower-case letters, digits and hyphens, and never changes. The model decides by the description when to read the rest."
      >
        <Textarea required mono rows={12} value={typed ?? saved} onValue={onTyped} />
      </Field>
      <Row wrap>
        <FileButton label="Read from a file" accept=".md" maxBytes={MAX_BYTES} onText={onTyped} />
        {typed !== null && (
          <Button size="sm" variant="ghost" onClick={() => onTyped(null)}>
            Discard my changes
          </Button>
        )}
      </Row>
    </>
  );
}
