// Which groups of tools and which resources a definition holds.

import { useQuery } from "../data";
import { useActivity } from "../monitoring/live";
import { LeftOut } from "../settings/parts/tools";
import { Badge, Card, humanize, Loaded, Stack, Switch, Text } from "../ui";
import { DefinitionToolsDocument } from "./definition.generated";
import styles from "./definitions.module.css";
import { toggled, withOnly, type DraftProps } from "./draft";
import { GroupTools, type Group } from "./GroupTools";
import type { Definition } from "./kinds";

type Props = DraftProps & { definition: Definition };

const CORE = "core";
const isResource = (name: string) => name.includes(":");
const isRoutine = (name: string) => name.startsWith("routine:");

const HEADINGS: Record<string, (name: string) => boolean> = {
  "Built in": (name) => !isResource(name),
  "Connectors and logins": (name) => isResource(name) && !isRoutine(name),
  "Routines that it can start": isRoutine,
};

/** A grant that the catalogue does not show to this viewer, who can still take it away. */
const unseen = (name: string): Group => ({
  name,
  title: null,
  description: "This has been deleted, or is someone else’s own.",
  isPersonal: false,
  problem: null,
  whyNotGrantable: null,
  leftOut: [],
  tools: [],
});

export function ToolsCard(props: Props) {
  const { definition, draft } = props;
  const catalog = useQuery(DefinitionToolsDocument, { id: definition.id });
  const held = new Set([...definition.toolGroups, ...draft.toolGroups]);
  const listed = (known: Group[]) => [
    ...known.filter(
      ({ name }) =>
        name === CORE ||
        held.has(name) ||
        (definition.canEdit && name !== `routine:${definition.id}`),
    ),
    ...[...held].filter((name) => !known.some((group) => group.name === name)).map(unseen),
  ];
  return (
    <Card title="Tools" description="It can use only what is switched on here.">
      <Loaded query={catalog}>
        {({ toolCatalog }) =>
          Object.entries(HEADINGS).map(([heading, belongs]) => {
            const groups = listed(toolCatalog).filter(({ name }) => belongs(name));
            return (
              groups.length > 0 && (
                <Stack key={heading} className={styles.divided}>
                  <h3>{heading}</h3>
                  {groups.map((group) => (
                    <GroupGrant key={group.name} group={group} {...props} />
                  ))}
                </Stack>
              )
            );
          })
        }
      </Loaded>
    </Card>
  );
}

function GroupGrant({ group, definition, draft, change }: Props & { group: Group }) {
  const { name, problem } = group;
  const routine = useActivity().data?.find((each) => name === `routine:${each.definitionId}`);
  const title =
    routine?.definition.name ?? group.title ?? (isResource(name) ? name : humanize(name));
  const core = name === CORE;
  const held = core || draft.toolGroups.includes(name);
  // What it holds already can be taken away and put back by any of its editors.
  const refusal = held || definition.toolGroups.includes(name) ? null : group.whyNotGrantable;
  return (
    <Stack gap={1} role="group" aria-label={title}>
      <Switch
        label={title}
        hint={
          <>
            {group.isPersonal && <Badge>Personal</Badge>} {!routine && group.description}{" "}
            {refusal?.replace(`\`${name}\``, "this").replaceAll("`", "").replace(/^t/, "T")}
          </>
        }
        checked={held}
        disabled={core || refusal !== null}
        onValue={(on) =>
          change({
            toolGroups: toggled(draft.toolGroups, name, on),
            onlyTools: withOnly(draft, name),
          })
        }
      />
      <Stack gap={1} className={styles.tools}>
        {problem && (
          <Text small>
            <Badge tone="warning">No tools now</Badge> {problem}
          </Text>
        )}
        {held && group.tools.length > 0 && (
          <GroupTools
            narrowable={!core}
            unattended={definition.__typename === "Routine"}
            {...{ group, draft, change }}
          />
        )}
        {held &&
          group.tools.length === 0 &&
          !problem &&
          !isResource(name) &&
          name !== "variables" && (
            <Text muted small>
              The workspace has no tools for this yet.
            </Text>
          )}
        {held && <LeftOut tools={group.leftOut} />}
      </Stack>
    </Stack>
  );
}
