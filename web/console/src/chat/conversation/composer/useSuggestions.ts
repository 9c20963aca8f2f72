// What the composer offers as one types: commands, their arguments, and what to mention.

import { usePagedQuery, useQuery, useViewer } from "../../../data";
import { recordTitle } from "../../../records/names";
import { useRecordSearch } from "../../../records/RecordPicker";
import { humanize, useDebounced } from "../../../ui";
import { PickableMembersDocument } from "../../../ui/MemberPicker.generated";
import { useConversing, type Command } from "../context";
import { isRecord, nameFor, type Mentioned } from "../mentions";
import { useAllPages, useDefaults, useUsableAgents } from "../queries";
import { isRunnable, needsArgument, parseCommand } from "./commands";
import { ComposerPeopleDocument } from "./composer.generated";

export type Suggestion = { label: string; hint?: string | null; detail?: string } & (
  | { kind: "command"; command: Command }
  | { kind: "argument"; command: Command; value: string }
  | { kind: "mention"; named: Mentioned; from: number }
);

const MOST = 20;
const matches = (name: string, typed: string) => name.toLowerCase().includes(typed.toLowerCase());

/** `closed` says that the command's argument must be one of the suggestions. */
export function useSuggestions(text: string, caret: number, mentioned: readonly Mentioned[]) {
  const { session, commands, shared, myId } = useConversing();
  const parsed = /^\/\S+\s/.test(text) ? parseCommand(text, commands) : undefined;
  const mention = /(?<=^|\s)@([^@\n]{0,40})$/.exec(text.slice(0, caret));
  const typed = mention?.[1] ?? "";
  const { can } = useViewer();
  // After a record has been chosen, Enter must send, and not choose one with a longer title.
  const chosen = mentioned.some((each) => isRecord(each) && typed.startsWith(`${each.name} `));
  const seeksRecords = Boolean(mention) && !chosen && !typed.startsWith(" ") && can("records:read");
  const records = useRecordSearch(useDebounced(typed.trim()) || null, null, seeksRecords);
  const field = parsed?.command.argumentField;
  const inviting = parsed?.command.operation === "addParticipant";

  const participants = usePagedQuery(
    ComposerPeopleDocument,
    { id: session?.id ?? "" },
    (data) => data.session?.participants,
    { enabled: (shared && Boolean(mention)) || field === "memberId" },
  );
  useAllPages(participants);
  const people = participants.data?.map(({ member }) => member) ?? [];
  const others = people.filter(({ id }) => id !== myId);
  const search = useDebounced(inviting ? parsed.argument : "");
  const listsMembers = can("members:read");
  const members = useQuery(
    PickableMembersDocument,
    { search },
    { enabled: inviting && listsMembers, keepPrevious: true },
  );
  const { agents } = useUsableAgents(field === "agentId");
  const models = useDefaults().data?.models ?? [];

  function choices(command: Command): Mentioned[] | undefined {
    if (inviting) {
      return (members.data?.members.nodes ?? []).filter(
        ({ id }) => !people.some((person) => person.id === id),
      );
    }
    if (field === "memberId") return others;
    if (field === "agentId") return agents;
    if (field === "model") return models.map(({ name }) => ({ id: name, name }));
    if (!command.argumentHint?.includes("|")) return undefined;
    return command.argumentHint.match(/\w+/g)?.map((id) => ({ id, name: humanize(id) }));
  }

  let all: Suggestion[] = [];
  const offered = parsed && choices(parsed.command);
  if (/^\/\S*$/.test(text)) {
    all = commands
      .filter((command) => isRunnable(command) && command.name.startsWith(text.slice(1)))
      .map((command) => ({
        kind: "command",
        command,
        label: `/${command.name}`,
        hint:
          needsArgument(command) && !command.argumentHint?.includes("|")
            ? command.argumentHint
            : null,
        detail: command.description,
      }));
  } else if (offered) {
    all = offered
      .filter(
        ({ name }) =>
          matches(name, parsed.argument.replaceAll("_", " ")) || matches(name, parsed.argument),
      )
      .map(({ id, name }) => ({
        kind: "argument",
        command: parsed.command,
        value: id,
        label: name,
      }));
  } else if (mention) {
    const found = seeksRecords ? (records.data?.records.nodes ?? []) : [];
    all = [
      ...others.map((person) => ({ named: person, label: person.name })),
      ...found.map((record) => ({
        named: { id: record.id, name: nameFor(record.id, record.title, mentioned) },
        label: recordTitle(record),
        detail: record.type.name,
      })),
    ]
      .filter(({ label }) => matches(label, typed))
      .map((each) => ({ kind: "mention", from: mention.index, ...each }));
  }
  return { suggestions: all.slice(0, MOST), closed: Boolean(offered) };
}
