// The kinds of trigger that the console can make, in the order of the menu.

import { GITHUB_TRIGGER } from "./github";
import type { TriggerKind } from "./kind";
import { RECORD_TRIGGERS } from "./record";
import { SLACK_TRIGGER } from "./slack";
import { WEBHOOK_TRIGGER } from "./webhook";

export const TRIGGER_KINDS: TriggerKind[] = [
  WEBHOOK_TRIGGER,
  ...RECORD_TRIGGERS,
  SLACK_TRIGGER,
  GITHUB_TRIGGER,
];
