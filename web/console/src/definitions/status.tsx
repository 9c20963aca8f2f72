// A definition's picture and state, on its card and on its page.

import { Repeat2 } from "lucide-react";
import { useQuery } from "../data";
import { AgentAvatar, Badge, humanize, Row } from "../ui";
import { WorkspaceDefaultAgentDocument } from "./actions.generated";
import styles from "./definitions.module.css";
import type { Listed } from "./kinds";

export function useIsDefault({ __typename, id }: Listed): boolean {
  const enabled = __typename === "Agent";
  const { data } = useQuery(WorkspaceDefaultAgentDocument, {}, { enabled });
  return data?.viewer.workspace.defaultAgent?.id === id;
}

export function isOn(definition: Listed): boolean {
  return definition.__typename === "Agent" ? definition.status === "ACTIVE" : definition.active;
}

export function Picture({ definition }: { definition: Listed }) {
  if (definition.__typename === "Agent")
    return <AgentAvatar appearance={definition.appearance} size={40} />;
  return (
    <span className={styles.icon}>
      <Repeat2 />
    </span>
  );
}

export function Badges({ definition }: { definition: Listed }) {
  const on = isOn(definition);
  const isDefault = useIsDefault(definition);
  return (
    <Row gap={1} wrap>
      <Badge dot tone={on ? "success" : "neutral"}>
        {definition.__typename === "Agent" ? humanize(definition.status) : on ? "On" : "Off"}
      </Badge>
      {isDefault && <Badge tone="accent">Default</Badge>}
      {definition.isSystem && <Badge>System</Badge>}
      {definition.visibility === "PRIVATE" && <Badge>Private</Badge>}
    </Row>
  );
}
