// Which skills a definition has, at which version, and when it reads them.

import { BookOpen, Plus, X } from "lucide-react";
import { useMutation, usePagedQuery } from "../data";
import { DialogButton } from "../settings/parts/actions";
import { Titled } from "../settings/parts/values";
import { SettingsSkillsDocument } from "../settings/skills/skills.generated";
import {
  Button,
  Callout,
  Card,
  Dialog,
  Empty,
  IconButton,
  PagedTable,
  Row,
  Select,
  Text,
} from "../ui";
import styles from "./definitions.module.css";
import type { DraftProps, DraftSkill } from "./draft";
import type { Definition } from "./kinds";
import { AdoptLatestSkillsDocument } from "./skills.generated";

const MAX_SKILLS = 20;
const LOADING = [
  { value: "wanted", label: "Read when needed" },
  { value: "always", label: "Always in the prompt" },
] as const;

export function SkillsCard({
  definition,
  readOnly,
  draft,
  change,
}: DraftProps & { definition: Definition; readOnly: boolean }) {
  const { skills } = draft;
  return (
    <Card
      title="Skills"
      description={
        skills.length === 0 && "None yet. A skill is instructions that several can share."
      }
      actions={
        !readOnly &&
        skills.length < MAX_SKILLS && (
          <DialogButton
            icon={<Plus />}
            dialog={(close) => <SkillPicker onClose={close} {...{ draft, change }} />}
          >
            Add a skill
          </DialogButton>
        )
      }
    >
      {skills.map((use, index) => (
        <Row key={use.skillId} wrap role="group" aria-label={use.skill.name}>
          <div className={styles.grow}>
            <Text strong>{use.skill.name}</Text>
            <Text muted small truncate title={use.skill.description}>
              {use.skill.description}
            </Text>
          </div>
          <SkillChoices use={use} onUse={(next) => change({ skills: skills.with(index, next) })} />
          <IconButton
            label={`Remove ${use.skill.name}`}
            icon={<X />}
            className={styles.editing}
            onClick={() => change({ skills: skills.toSpliced(index, 1) })}
          />
        </Row>
      ))}
      {!readOnly && <Adoption definition={definition} />}
    </Card>
  );
}

function SkillChoices({ use, onUse }: { use: DraftSkill; onUse: (use: DraftSkill) => void }) {
  const { name, version: latest } = use.skill;
  const numbers = Array.from({ length: latest }, (_, age) => String(latest - age));
  return (
    <>
      <Select
        aria-label={`Version of ${name}`}
        value={String(use.version ?? "")}
        options={[
          { value: "", label: "Follow the latest" },
          ...numbers.map((value) => ({ value, label: `Pin version ${value}` })),
        ]}
        onValue={(number) => onUse({ ...use, version: number ? Number(number) : null })}
      />
      <Select
        aria-label={`When to read ${name}`}
        value={use.always ? "always" : "wanted"}
        options={LOADING}
        onValue={(when) => onUse({ ...use, always: when === "always" })}
      />
    </>
  );
}

function SkillPicker({ draft, change, onClose }: DraftProps & { onClose: () => void }) {
  const query = usePagedQuery(SettingsSkillsDocument, {}, ({ skills }) => skills);
  function add(skillId: string, skill: DraftSkill["skill"]) {
    change({ skills: [...draft.skills, { skillId, version: null, always: false, skill }] });
    onClose();
  }
  return (
    <Dialog size="lg" title="Add a skill" onClose={onClose}>
      <PagedTable
        label="Skills"
        query={query}
        columns={[
          {
            header: "Skill",
            cell: ({ name, description }) => <Titled title={name}>{description}</Titled>,
          },
          {
            header: "Actions",
            kind: "actions",
            cell: ({ id, name, description, version }) =>
              draft.skills.some(({ skillId }) => skillId === id) ? (
                <Text muted>Added</Text>
              ) : (
                <Button
                  size="sm"
                  aria-label={`Add ${name}`}
                  onClick={() => add(id, { name, description, version })}
                >
                  Add
                </Button>
              ),
          },
        ]}
        empty={
          <Empty icon={<BookOpen />} title="The workspace has no skills">
            Write one in Settings, under Skills.
          </Empty>
        }
      />
    </Dialog>
  );
}

/** Runs stay on the versions that an editor last accepted. */
function Adoption({ definition }: { definition: Definition }) {
  const { id, __typename, schedule, triggers, skills } = definition;
  const adopt = useMutation(AdoptLatestSkillsDocument, { success: "Runs now use the latest" });
  const behind = skills.flatMap(({ version, runVersion, skill }) =>
    skill && version === null && runVersion < skill.version
      ? [`${skill.name} at version ${String(runVersion)} of ${String(skill.version)}`]
      : [],
  );
  const hasRuns = __typename === "Routine" || schedule !== null || triggers.length > 0;
  if (!hasRuns || behind.length === 0) return null;
  return (
    <Callout
      action={
        <Button size="sm" loading={adopt.isPending} onClick={() => adopt.mutate({ id })}>
          Adopt the latest
        </Button>
      }
    >
      Its runs still use {behind.join(", and ")}. Whoever adopts the latest takes over its triggers.
    </Callout>
  );
}
