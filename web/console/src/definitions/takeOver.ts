import { useViewer } from "../data";
import type { Definition } from "./kinds";

/** What to tell an editor whose change would make other people's triggers theirs. */
export function useTakeOverWarning({ triggers, isSystem }: Definition): string | undefined {
  const { member } = useViewer();
  const others = triggers.filter(({ author }) => author?.id !== member?.id);
  if (isSystem || others.length === 0) return undefined;
  const urls = others.some(({ type }) => type === "WEBHOOK");
  return `Changing how it works makes its triggers run as you${urls ? ", and replaces its webhooks’ URLs" : ""}.`;
}
