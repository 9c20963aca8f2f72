// The kinds of trigger that the console can make, in the order of the menu.

import type { TriggerKind } from "./kind";
import { RECORD_TRIGGERS } from "./record";
import { WEBHOOK_TRIGGER } from "./webhook";

export const TRIGGER_KINDS: TriggerKind[] = [WEBHOOK_TRIGGER, ...RECORD_TRIGGERS];
