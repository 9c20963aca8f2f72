// One agent or routine. Its unsaved changes last while the person moves between its tabs.

import { SearchX } from "lucide-react";
import { useQuery } from "../data";
import { RunsTable } from "../monitoring/RunsTable";
import { Empty, LinkButton, Loaded, NavTabs, Page, Row } from "../ui";
import { AccessTab } from "./AccessTab";
import { MoreMenu, OnSwitch, UseButton } from "./actions";
import { EditedDefinitionDocument } from "./definition.generated";
import { isDefinition, KINDS, pathOf, type Definition, type Kind } from "./kinds";
import { MemoryTab } from "./MemoryTab";
import { ScheduleCard } from "./ScheduleCard";
import { SecretsTab, useSecretParts } from "./SecretsTab";
import { SetupTab } from "./SetupTab";
import { Badges, Picture } from "./status";
import { Triggers } from "./triggers/Triggers";
import { useEditor } from "./useEditor";
import { VersionsTab } from "./VersionsTab";

/** A call that starts no run is announced by no event, so the triggers are read again. */
const LAST_CALL_POLL_MS = 3000;

export function DefinitionPage({ kind, id, tab }: { kind: Kind; id: string; tab?: string }) {
  const { noun, path } = KINDS[kind];
  const query = useQuery(
    EditedDefinitionDocument,
    { id },
    { refetchInterval: tab === "triggers" && LAST_CALL_POLL_MS },
  );
  return (
    <Loaded query={query}>
      {({ node }) =>
        isDefinition(node) && !("deleted" in node && node.deleted) ? (
          <Found key={id} definition={node} tab={tab} />
        ) : (
          <Empty
            icon={<SearchX />}
            title={`There is no such ${noun}`}
            action={<LinkButton href={path}>See all {noun}s</LinkButton>}
          >
            It may have been deleted, or not be shared with you.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Found({ definition, tab }: { definition: Definition; tab?: string }) {
  const editor = useEditor(definition);
  const { title, path } = KINDS[definition.__typename];
  const { variables, consent } = useSecretParts(definition);
  const tabs = [
    {
      name: "triggers",
      label: "Triggers",
      view: (
        <>
          <ScheduleCard definition={definition} />
          <Triggers definition={definition} />
        </>
      ),
    },
    { name: "runs", label: "Runs", view: <RunsTable filter={{ definitionId: definition.id }} /> },
    { name: "memory", label: "Memory", view: <MemoryTab definition={definition} /> },
    ...(variables || consent
      ? [{ name: "secrets", label: "Secrets", view: <SecretsTab definition={definition} /> }]
      : []),
    { name: "access", label: "Access", view: <AccessTab definition={definition} /> },
    { name: "versions", label: "Versions", view: <VersionsTab {...{ definition, editor }} /> },
  ];
  return (
    <Page
      width="narrow"
      title={definition.name}
      description={<Badges definition={definition} />}
      media={<Picture definition={definition} />}
      back={{ href: path, label: title }}
      actions={
        <Row gap={3}>
          <OnSwitch definition={definition} />
          <UseButton definition={definition} unsaved={editor.dirty} />
          <MoreMenu definition={definition} />
        </Row>
      }
    >
      <NavTabs
        label="Sections"
        links={[
          { href: pathOf(definition), label: editor.dirty ? "Setup (unsaved)" : "Setup" },
          ...tabs.map(({ name, label }) => ({ href: pathOf(definition, name), label })),
        ]}
      />
      {tabs.find(({ name }) => name === tab)?.view ?? <SetupTab {...{ definition, editor }} />}
    </Page>
  );
}
