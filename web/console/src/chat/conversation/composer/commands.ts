// Reads and runs the slash commands that the server offers.

import { useClient } from "@antiphon/client/react";
import { useRefresh } from "../../../data";
import { useAct, useFork } from "../actions";
import { useConversing, type Command } from "../context";
import { ConversationUpdateDocument } from "../conversation.generated";
import * as api from "./composer.generated";

/** The operations that are only called. The server builds their input, so it has no type here. */
const MUTATIONS: Partial<Record<string, { toString(): string }>> = {
  updateSession: ConversationUpdateDocument,
  stopSession: api.CommandStopDocument,
  retryTurn: api.CommandRetryDocument,
  compactSession: api.CommandCompactDocument,
  addParticipant: api.CommandInviteDocument,
  removeParticipant: api.CommandRemoveDocument,
};
const OTHERS = ["sendMessage", "forkSession", "aside", "recap"];

/** A newer server may offer operations that this console cannot call. */
export const isRunnable = ({ operation }: Command) =>
  operation in MUTATIONS || OTHERS.includes(operation);

export const needsArgument = ({ argumentHint }: Command) => argumentHint?.startsWith("<") ?? false;

/** Text that starts with a slash and names no command is an ordinary message. */
export function parseCommand(text: string, commands: readonly Command[]) {
  const [, name, argument = ""] = /^\/(\S+)(?:\s+(.*))?$/s.exec(text) ?? [];
  const command = commands.find((each) => each.name === name && isRunnable(each));
  return command && { command, argument: argument.trim() };
}

/** `run` calls `done` unless the command fails. Sending is the composer's own job. */
export function useCommands() {
  const client = useClient();
  const { session, show } = useConversing();
  const refresh = useRefresh();
  const act = useAct();
  const fork = useFork();

  function run({ operation, input, argumentField }: Command, argument: string, done = () => {}) {
    if (!session) return;
    const document = MUTATIONS[operation];
    if (document) {
      const given = argumentField ? { [argumentField]: argument } : {};
      return act.mutate(async () => {
        await client.request<unknown, { input: unknown }>(document, {
          input: Object.assign({}, input, given),
        });
        done();
        await refresh();
      });
    }
    done();
    if (operation === "forkSession") fork.mutate({ input: { sessionId: session.id } });
    else if (operation === "aside") show({ kind: "aside", question: argument });
    else if (operation === "recap") {
      const sinceRead = argument ? argument.toUpperCase() === "SINCE_READ" : session.unread;
      show({ kind: "recap", scope: sinceRead ? "SINCE_READ" : "EVERYTHING" });
    }
  }
  return { run, running: act.isPending || fork.isPending };
}
