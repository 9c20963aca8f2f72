// One's own memory page, and the workspace's.

import { useViewer } from "../../data";
import { MemoryEditor } from "../../memory/MemoryEditor";
import { Page } from "../../ui";

export default function Memory() {
  const { member, workspace, can } = useViewer();
  return (
    <Page
      title="Memory"
      width="narrow"
      description="Agents that have memory start with these notes, and can add to them."
    >
      {member && (
        <MemoryEditor
          subjectId={member.id}
          title="About you"
          description="Only you see this page. Agents read it where nobody else takes part."
        />
      )}
      {can("definitions:read") && (
        <MemoryEditor
          subjectId={workspace.id}
          title="About the workspace"
          description="Everyone but guests sees this page."
        />
      )}
    </Page>
  );
}
