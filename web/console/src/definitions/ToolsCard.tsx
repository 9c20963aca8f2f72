// Which tools a definition holds, and which of them ask first.

import { useQuery } from "../data";
import { useActivity } from "../monitoring/live";
import { Badge, Card, Checkbox, humanize, Loaded, Row, Select, Stack, Switch, Text } from "../ui";
import { DefinitionToolsDocument, type DefinitionToolsQuery } from "./definition.generated";
import styles from "./definitions.module.css";
import { toggled, type DraftProps } from "./draft";
import type { Definition } from "./kinds";

type Group = DefinitionToolsQuery["toolCatalog"][number];
type Tool = Group["tools"][number];

const RISK_TONES = { READ: "neutral", WRITE: "warning", DESTRUCTIVE: "danger" } as const;

export function ToolsCard({ definition, ...props }: DraftProps & { definition: Definition }) {
  const catalog = useQuery(DefinitionToolsDocument, { id: definition.id });
  const offered = ({ name, grantable }: Group) =>
    definition.toolGroups.includes(name) ||
    props.draft.toolGroups.includes(name) ||
    (definition.canEdit && grantable && name !== `routine:${definition.id}`);
  return (
    <Card
      title="Tools"
      description="It can always ask questions, keep a plan and publish artifacts."
    >
      <Loaded query={catalog}>
        {({ toolCatalog }) =>
          toolCatalog
            .filter(offered)
            .map((group) => (
              <GroupGrant
                key={group.name}
                group={group}
                unattended={definition.__typename === "Routine"}
                {...props}
              />
            ))
        }
      </Loaded>
    </Card>
  );
}

type GrantProps = DraftProps & { unattended: boolean };

function GroupGrant({ group, ...props }: GrantProps & { group: Group }) {
  const { draft, change } = props;
  const held = draft.toolGroups.includes(group.name);
  const only = draft.onlyTools.find((each) => each.group === group.name)?.tools;
  const narrowed = (tools?: string[]) => [
    ...draft.onlyTools.filter((each) => each.group !== group.name),
    ...(tools ? [{ group: group.name, tools }] : []),
  ];
  const routine = useActivity().data?.find((each) => group.name === `routine:${each.definitionId}`);
  const names = group.tools.map(({ name }) => name);
  return (
    <Stack gap={3} className={styles.divided}>
      <Switch
        label={routine ? `Start the routine “${routine.definition.name}”` : humanize(group.name)}
        hint={!routine && group.description}
        checked={held}
        onValue={(on) =>
          change({ toolGroups: toggled(draft.toolGroups, group.name, on), onlyTools: narrowed() })
        }
      />
      {held && (
        <Stack gap={3} className={styles.tools}>
          {names.length === 0 && (
            <Text muted small>
              The workspace has none yet.
            </Text>
          )}
          {(names.length > 1 || only) && (
            <Checkbox
              label="Only the tools that I choose"
              checked={only !== undefined}
              onValue={(on) => change({ onlyTools: narrowed(on ? names : undefined) })}
            />
          )}
          {group.tools.map((tool) => (
            <Row key={tool.name} gap={3} wrap>
              {only && (
                <Checkbox
                  hideLabel
                  label={`Offer ${tool.name}`}
                  checked={only.includes(tool.name)}
                  onValue={(on) => change({ onlyTools: narrowed(toggled(only, tool.name, on)) })}
                />
              )}
              <div className={styles.grow}>
                <Row wrap>
                  <code>{tool.name}</code>
                  <Badge tone={RISK_TONES[tool.risk]}>{humanize(tool.risk)}</Badge>
                </Row>
                <Text muted small truncate title={tool.description}>
                  {tool.description}
                </Text>
              </div>
              {(only?.includes(tool.name) ?? true) && <Approval tool={tool} {...props} />}
            </Row>
          ))}
        </Stack>
      )}
    </Stack>
  );
}

function Approval({ tool, draft, change, unattended }: GrantProps & { tool: Tool }) {
  if (tool.risk === "DESTRUCTIVE")
    return (
      <Text muted small>
        Always asks
      </Text>
    );
  const chatDecides = tool.risk === "WRITE" && !unattended;
  const automatic = chatDecides && draft.automaticTools.includes(tool.name);
  return (
    <Select
      className={styles.approval}
      aria-label={`Approval for ${tool.name}`}
      value={draft.askTools.includes(tool.name) ? "ask" : automatic ? "automatic" : "usual"}
      options={[
        { value: "usual", label: chatDecides ? "As the chat is set" : "Automatic" },
        ...(chatDecides ? [{ value: "automatic", label: "Automatic" }] : []),
        { value: "ask", label: "Always asks" },
      ]}
      onValue={(choice) =>
        change({
          askTools: toggled(draft.askTools, tool.name, choice === "ask"),
          automaticTools: toggled(draft.automaticTools, tool.name, choice === "automatic"),
        })
      }
    />
  );
}
