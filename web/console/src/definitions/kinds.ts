// The two kinds of definition: their words, addresses and types.

import type { EditedDefinitionQuery } from "./definition.generated";
import type { AgentCardFragment, RoutineCardFragment } from "./lists.generated";

export const KINDS = {
  Agent: { api: "AGENT", noun: "agent", title: "Agents", path: "/agents" },
  Routine: { api: "ROUTINE", noun: "routine", title: "Routines", path: "/routines" },
} as const;

export type Kind = keyof typeof KINDS;
export type Definition = Extract<EditedDefinitionQuery["node"], { __typename: Kind }>;
/** What a card knows. A `Definition` is one too. */
export type Listed = AgentCardFragment | RoutineCardFragment;

export function isDefinition<Node extends { __typename: string }>(
  node: Node | null,
): node is Extract<Node, { __typename: Kind }> {
  return node !== null && node.__typename in KINDS;
}

export const nounOf = ({ __typename }: Listed) => KINDS[__typename].noun;

export function pathOf({ __typename, id }: Pick<Listed, "__typename" | "id">, tab?: string) {
  return `${KINDS[__typename].path}/${id}${tab ? `/${tab}` : ""}`;
}
