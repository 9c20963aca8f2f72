// A definition's settings as the editor holds them, and what saving them sends.

import type { Appearance } from "../ui";
import type { VersionSettingsFragment as Settings } from "./definition.generated";
import type { Definition } from "./kinds";

/** Null puts one of these back to its default. */
type Resettable = "maxSteps" | "approvalTimeout" | "concurrency";

type SkillUse = Settings["skills"][number];
/** `skill` is only shown. */
export type DraftSkill = Omit<SkillUse, "runVersion" | "skill"> & {
  skill: NonNullable<SkillUse["skill"]>;
};

export type Draft = Omit<Settings, Resettable | "outputSchema" | "skills"> &
  Record<Resettable, number | null> & {
    outputSchema: string;
    skills: DraftSkill[];
    appearance: Appearance | null;
  };

/** What each part of the editor is given. */
export interface DraftProps {
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
}

/** With a `version`, the settings as they were then. */
export function toDraft(definition: Definition, version?: Settings): Draft {
  const from = version ?? definition;
  const { outputSchema = null, critic = null } = "critic" in from ? from : {};
  const { starters = [], requiresPurpose = false } = "starters" in from ? from : {};
  return {
    name: from.name,
    description: from.description,
    instructions: from.instructions,
    model: from.model,
    fallbackModels: from.fallbackModels,
    reasoningEffort: from.reasoningEffort,
    maxOutputTokens: from.maxOutputTokens,
    toolGroups: from.toolGroups,
    onlyTools: from.onlyTools,
    skills: from.skills.flatMap(({ skillId, version, always, skill }) =>
      skill ? [{ skillId, version, always, skill }] : [],
    ),
    askTools: from.askTools,
    automaticTools: from.automaticTools,
    approvalTimeout: from.approvalTimeout,
    declineApprovalsOnMessage: from.declineApprovalsOnMessage,
    maxSteps: from.maxSteps,
    historyWindow: from.historyWindow,
    tokenBudget: from.tokenBudget,
    costBudget: from.costBudget,
    hideToolDetails: from.hideToolDetails,
    concurrency: from.concurrency,
    outputSchema: outputSchema === null ? "" : JSON.stringify(outputSchema, null, 2),
    critic,
    starters,
    requiresPurpose,
    appearance: definition.__typename === "Agent" ? definition.appearance : null,
  };
}

/** Those of `changes` that differ from `saved`. */
export function differences(saved: Draft, changes: Partial<Draft>): Partial<Draft> {
  const before: Record<string, unknown> = saved;
  return Object.fromEntries(
    Object.entries(changes).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
    ),
  );
}

export function toInput({
  outputSchema,
  starters,
  fallbackModels,
  skills,
  ...rest
}: Partial<Draft>) {
  return {
    ...rest,
    fallbackModels: fallbackModels?.filter(Boolean),
    skills: skills?.map(({ skillId, version, always }) => ({ skillId, version, always })),
    starters: starters?.filter((starter) => starter.trim()),
    outputSchema: outputSchema === undefined ? undefined : parseJson(outputSchema),
  };
}

/** Blank is null, and what does not parse is undefined. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "null");
  } catch {
    return undefined;
  }
}

/** The draft's `onlyTools`, with `group` narrowed to `tools`, or else not at all. */
export function withOnly({ onlyTools }: Draft, group: string, tools?: string[]) {
  return [
    ...onlyTools.filter((each) => each.group !== group),
    ...(tools ? [{ group, tools }] : []),
  ];
}

/** `list` with or without `item`. */
export function toggled<T>(list: readonly T[], item: T, present: boolean): T[] {
  const others = list.filter((each) => each !== item);
  return present ? [...others, item] : others;
}
