// Which key press sends what has been written.

import type { KeyboardEvent } from "react";

/** Safari ends a composition before its Enter arrives, which only this key code gives away. */
const COMPOSING = 229;

export function sends({ key, shiftKey, keyCode, nativeEvent }: KeyboardEvent): boolean {
  return key === "Enter" && !shiftKey && !nativeEvent.isComposing && keyCode !== COMPOSING;
}
