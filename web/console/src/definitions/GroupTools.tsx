// Which of a group's tools are offered, and which of them ask first.

import { RiskBadge } from "../settings/parts/tools";
import { Checkbox, plural, Row, Select, Stack, Text } from "../ui";
import { Disclosure } from "../ui/Disclosure";
import type { DefinitionToolsQuery } from "./definition.generated";
import styles from "./definitions.module.css";
import { toggled, withOnly, type DraftProps } from "./draft";

export type Group = DefinitionToolsQuery["toolCatalog"][number];
type Tool = Group["tools"][number];
type GrantProps = DraftProps & { unattended: boolean };

export function GroupTools({
  group,
  narrowable,
  ...props
}: GrantProps & { group: Group; narrowable: boolean }) {
  const { draft, change } = props;
  const names = group.tools.map(({ name }) => name);
  const only = draft.onlyTools.find((each) => each.group === group.name)?.tools;
  const narrow = (tools?: string[]) => change({ onlyTools: withOnly(draft, group.name, tools) });
  const all = plural(names.length, "tool");
  const chosen = names.filter((name) => only?.includes(name)).length;
  return (
    <Disclosure summary={only ? `${String(chosen)} of ${all}` : all}>
      <Stack gap={3}>
        {narrowable && (names.length > 1 || only) && (
          <Checkbox
            label="Only the tools that I choose"
            checked={only !== undefined}
            onValue={(on) => narrow(on ? names : undefined)}
          />
        )}
        {group.tools.map((tool) => (
          <Row key={tool.name} gap={3} wrap>
            {only && (
              <Checkbox
                hideLabel
                label={`Offer ${tool.name}`}
                checked={only.includes(tool.name)}
                onValue={(on) => narrow(toggled(only, tool.name, on))}
              />
            )}
            <div className={styles.grow}>
              <Row wrap>
                <code>{tool.name}</code>
                <RiskBadge risk={tool.risk} />
              </Row>
              <Text muted small truncate title={tool.description}>
                {tool.description}
              </Text>
            </div>
            {(only?.includes(tool.name) ?? true) && <Approval tool={tool} {...props} />}
          </Row>
        ))}
      </Stack>
    </Disclosure>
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
