// A skill's versions, to read and to restore.

import { useState } from "react";
import { useMutation, usePagedQuery } from "../../data";
import {
  Actions,
  Button,
  Dialog,
  Field,
  formatDateTime,
  JsonView,
  Loaded,
  LoadMore,
  Select,
  Text,
} from "../../ui";
import type { Skill } from "./SkillDialogs";
import { SettingsSkillVersionsDocument, SettingsUpdateSkillDocument } from "./skills.generated";

export function VersionsDialog({ skill, onClose }: { skill: Skill; onClose: () => void }) {
  const { id, name, canEdit } = skill;
  const query = usePagedQuery(SettingsSkillVersionsDocument, { id }, (it) => it.skill?.versions);
  const restore = useMutation(SettingsUpdateSkillDocument, { onSuccess: onClose });
  const [chosen, choose] = useState<string>();
  return (
    <Dialog size="lg" title={name} onClose={onClose}>
      <Loaded query={query}>
        {(versions) => {
          const [latest] = versions;
          if (!latest) return <Text muted>This skill has been deleted.</Text>;
          const { number, text } = versions.find((it) => String(it.number) === chosen) ?? latest;
          const input = { skillId: id, text, expectedVersion: latest.number };
          return (
            <>
              <Field label="Version">
                <Select
                  value={String(number)}
                  onValue={choose}
                  options={versions.map(({ number, createdAt, author }) => ({
                    value: String(number),
                    label: [number, formatDateTime(createdAt), author?.name]
                      .filter(Boolean)
                      .join(" · "),
                  }))}
                />
              </Field>
              <LoadMore query={query} />
              <JsonView label="SKILL.md" value={text} />
              {canEdit && number !== latest.number && (
                <Actions>
                  <Button loading={restore.isPending} onClick={() => restore.mutate({ input })}>
                    Restore as a new version
                  </Button>
                </Actions>
              )}
            </>
          );
        }}
      </Loaded>
    </Dialog>
  );
}
