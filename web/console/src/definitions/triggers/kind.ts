// What the console needs to know of a kind of trigger.

import type { ComponentType, ReactNode } from "react";
import type { Permission } from "../../data";
import type { EditedTriggerFragment } from "../triggers.generated";
import type { EditedFilter } from "../filters";

export type Trigger = EditedTriggerFragment;

export interface TriggerDraft {
  /** As `triggerKinds` describes them. With none, the trigger is sent without. */
  settings: Record<string, unknown>;
  filter: EditedFilter;
}

export interface TriggerFieldsProps {
  draft: TriggerDraft;
  change: (changes: Partial<TriggerDraft>) => void;
}

export interface TriggerKind {
  type: Trigger["type"];
  /** In the menu, and with a number on its cards. */
  label: string;
  icon: ReactNode;
  /** When it starts a run, and with what input. */
  description: string;
  /** Without this, it is not in the menu. */
  needs?: Permission;
  /** A continuation key that suits its input. */
  exampleKey: string;
  /** What else happens when it gets a new author. */
  takeOverNote?: string;
  /** Its settings in the dialog, and a `FilterEditor` if it takes a filter. */
  Fields: ComponentType<TriggerFieldsProps>;
  /** Whether something must yet be chosen that no required control asks for. */
  isIncomplete?: (draft: TriggerDraft) => boolean;
  /** The first lines of its card. */
  facts: (trigger: Trigger) => Record<string, ReactNode>;
  /** Which runs share a conversation without a continuation key, if any do. */
  conversation?: (trigger: Trigger) => string | undefined;
  /** The rest of its card. */
  Details?: ComponentType<{ trigger: Trigger; isSystem: boolean }>;
  /** More items for its menu. */
  MenuItems?: ComponentType<{ trigger: Trigger }>;
}

export function settingsOf(trigger?: Trigger): Record<string, unknown> {
  return typeof trigger?.settings === "object" ? { ...trigger.settings } : {};
}

/** A setting that is a text, or else an empty one. */
export const textOf = (value: unknown) => (typeof value === "string" ? value : "");
/** A setting that is a list of texts, or else an empty one. */
export const textsOf = (value: unknown) => (Array.isArray(value) ? value.map(textOf) : []);
