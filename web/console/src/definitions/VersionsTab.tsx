// Earlier versions, to read and to restore.

import { useState } from "react";
import { useLocation } from "wouter";
import { usePagedQuery } from "../data";
import {
  Actions,
  Badge,
  Button,
  Dialog,
  formatDateTime,
  humanize,
  PagedTable,
  RelativeTime,
  Row,
  Text,
  useConfirm,
} from "../ui";
import { DefinitionVersionsDocument, type VersionSettingsFragment } from "./definition.generated";
import { differences, toDraft } from "./draft";
import { isDefinition, pathOf, type Definition } from "./kinds";
import { SettingsFields } from "./SettingsFields";
import type { Editor } from "./useEditor";

type Version = VersionSettingsFragment & { number: number; createdAt: string };

export function VersionsTab({ definition, editor }: { definition: Definition; editor: Editor }) {
  const [, navigate] = useLocation();
  const confirm = useConfirm();
  const [shown, show] = useState<Version>();
  const versions = usePagedQuery(DefinitionVersionsDocument, { id: definition.id }, ({ node }) =>
    isDefinition(node) ? node.versions : null,
  );

  function changed(version: Version) {
    const before = versions.data?.find(({ number }) => number === version.number - 1);
    if (!before) return version.number === 1 ? "Created" : "";
    const names = Object.keys(
      differences(toDraft(definition, before), toDraft(definition, version)),
    );
    return humanize(names.join(", ").replace(/[A-Z]/g, " $&"));
  }

  async function restore(version: Version) {
    const question = {
      title: "Replace your unsaved changes?",
      description: "This version’s settings will take their place in the editor.",
      action: "Replace",
    };
    if (editor.dirty && !(await confirm(question))) return;
    editor.change(toDraft(definition, version));
    navigate(pathOf(definition));
  }

  return (
    <>
      <PagedTable
        label="Versions"
        query={versions}
        columns={[
          {
            header: "Version",
            cell: ({ number }) => (
              <Row>
                <Text strong>{number}</Text>
                {number === definition.version && <Badge tone="accent">Current</Badge>}
              </Row>
            ),
          },
          { header: "Changed", cell: changed, hideOnPhone: true },
          { header: "Saved", cell: ({ createdAt }) => <RelativeTime value={createdAt} /> },
          {
            header: "Actions",
            kind: "actions",
            cell: (version) => (
              <Button
                size="sm"
                aria-label={`View version ${String(version.number)}`}
                onClick={() => show(version)}
              >
                View
              </Button>
            ),
          },
        ]}
      />
      {shown && (
        <Dialog
          size="lg"
          title={`Version ${String(shown.number)}`}
          description={`Saved ${formatDateTime(shown.createdAt)}`}
          onClose={() => show(undefined)}
        >
          {definition.canEdit && shown.number !== definition.version && (
            <Actions>
              <Button variant="primary" onClick={() => void restore(shown)}>
                Restore in the editor
              </Button>
            </Actions>
          )}
          <SettingsFields
            readOnly
            definition={definition}
            draft={{ ...toDraft(definition, shown), appearance: null }}
            change={editor.change}
          />
        </Dialog>
      )}
    </>
  );
}
