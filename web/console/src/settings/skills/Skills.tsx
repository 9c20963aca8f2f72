// The workspace's skills.

import { BookOpen, History, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { useMutation, usePagedQuery, useViewer } from "../../data";
import { Empty, MenuItem, Page, PagedTable, RelativeTime, useToast } from "../../ui";
import { DialogButton, RowMenu, useAskFirst } from "../parts/actions";
import { Titled } from "../parts/values";
import { EditSkillDialog, NewSkillDialog, type Skill } from "./SkillDialogs";
import { SettingsDeleteSkillDocument, SettingsSkillsDocument } from "./skills.generated";
import { VersionsDialog } from "./VersionsDialog";

export default function Skills() {
  const query = usePagedQuery(SettingsSkillsDocument, {}, ({ skills }) => skills);
  return (
    <Page
      title="Skills"
      width="narrow"
      description="Instructions that any agent or routine can be given."
      actions={
        useViewer().can("definitions:create") && (
          <DialogButton
            variant="primary"
            icon={<Plus />}
            dialog={(close) => <NewSkillDialog onClose={close} />}
          >
            New skill
          </DialogButton>
        )
      }
    >
      <PagedTable
        label="Skills"
        query={query}
        columns={[
          {
            header: "Skill",
            cell: ({ name, description }) => <Titled title={name}>{description}</Titled>,
          },
          { header: "Version", kind: "number", cell: ({ version }) => version },
          {
            header: "Saved",
            hideOnPhone: true,
            cell: ({ updatedAt }) => <RelativeTime value={updatedAt} />,
          },
          { header: "Actions", kind: "actions", cell: (skill) => <SkillMenu skill={skill} /> },
        ]}
        empty={
          <Empty icon={<BookOpen />} title="No skills yet">
            A skill is a SKILL.md: a name, when to use it, and what to do.
          </Empty>
        }
      />
    </Page>
  );
}

function SkillMenu({ skill }: { skill: Skill }) {
  const [shown, show] = useState<"editor" | "versions">();
  const erase = useErase(skill);
  const close = () => show(undefined);
  return (
    <>
      <RowMenu name={skill.name}>
        {skill.canEdit && (
          <MenuItem icon={<Pencil />} onSelect={() => show("editor")}>
            Edit
          </MenuItem>
        )}
        <MenuItem icon={<History />} onSelect={() => show("versions")}>
          Read its versions
        </MenuItem>
        {skill.canEdit && (
          <MenuItem danger icon={<Trash2 />} onSelect={erase}>
            Delete
          </MenuItem>
        )}
      </RowMenu>
      {shown === "editor" && <EditSkillDialog skill={skill} onClose={close} />}
      {shown === "versions" && <VersionsDialog skill={skill} onClose={close} />}
    </>
  );
}

/** A skill that is in use takes a second question, which only some may answer. */
function useErase({ id: skillId, name }: Skill) {
  const { can } = useViewer();
  const askFirst = useAskFirst();
  const toast = useToast();
  const success = "Skill deleted";
  const remove = useMutation(SettingsDeleteSkillDocument, { success, inlineError: true });
  const force = useMutation(SettingsDeleteSkillDocument, { success });
  const first = { title: `Delete ${name}?`, description: "Its versions go too.", action: "Delete" };
  const second = {
    title: `${name} is in use`,
    description: "Deleting it takes it from every agent and routine, and from their open chats.",
    action: "Delete anyway",
  };
  return () =>
    askFirst(first, () =>
      remove.mutate(
        { skillId },
        {
          onError({ code, message }) {
            if (code === "INVALID_STATE" && can("definitions:edit"))
              askFirst(second, () => force.mutate({ skillId, force: true }));
            else toast.show({ tone: "danger", title: `${name} was not deleted`, body: message });
          },
        },
      ),
    );
}
