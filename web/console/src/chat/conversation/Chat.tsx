// Puts a session's store, transcript, composer and dialogs together.

import type { SendInput, SessionOptions } from "@antiphon/client";
import { useSession } from "@antiphon/client/react";
import { MessageSquareOff } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { useMutation, useRefresh, useViewer } from "../../data";
import { usePointing } from "../../shell/pointing";
import { Empty, ErrorState, Field, Input, Loading, store as keep } from "../../ui";
import { ChatDetailsDocument } from "../details.generated";
import { Plan } from "./cards/Plan";
import styles from "./Chat.module.css";
import { Composer } from "./composer/Composer";
import { ModelPicker } from "./composer/ModelPicker";
import { Pointers } from "./composer/Pointers";
import { ReadOnly, readOnlyReason } from "./composer/ReadOnly";
import { ConversingContext, mayAsk, type Conversing, type OpenDialog } from "./context";
import type { ConversationProps } from "./Conversation";
import { ConversationUpdateDocument } from "./conversation.generated";
import { Dialogs } from "./dialogs/Dialogs";
import { TypeDraftDocument } from "./draft/draft.generated";
import { TypeDraft } from "./draft/TypeDraft";
import { kept, useKeep } from "./kept";
import { useDefaults, useDetails, useUsableAgents } from "./queries";
import { Start } from "./Start";
import { Transcript } from "./transcript/Transcript";

const unsentName = (sessionId: string | null) => `unsent:${sessionId ?? "new"}`;

export function Chat({ sessionId, agentId, subjectId, onStarted }: ConversationProps) {
  const viewer = useViewer();
  const defaults = useDefaults();
  const { agents, loading } = useUsableAgents(!sessionId);
  const [pickedId, pickAgent] = useState(agentId ?? undefined);
  const wantedId = pickedId ?? defaults.data?.viewer.workspace.defaultAgent?.id;
  const picked = agents.find(({ id }) => id === wantedId) ?? null;
  const [model, setModel] = useState<string | null>(null);
  const [purpose, setPurpose] = useState("");
  const refresh = useRefresh();
  const chat = useSession({
    sessionId,
    // Read each time, since a new key opens a new store, which must get what the old one held.
    unsent: kept<SessionOptions["unsent"]>(unsentName(sessionId)),
    agentId: picked?.id,
    newSession:
      picked?.requiresPurpose || model || subjectId
        ? { model, subjectId, purpose: picked?.requiresPurpose ? purpose : null }
        : undefined,
    // The person may have left by now.
    onSessionStart: () => keep(unsentName(null), null),
    onEvent(event) {
      if (event.__typename === "SchemaDraftChanged") void refresh([TypeDraftDocument]);
      const parts = event.__typename === "MessageStored" ? event.message.parts : [];
      if (parts.some((part) => part.__typename === "SubjectPart"))
        void refresh([ChatDetailsDocument]);
    },
  });
  const { store, session, status } = chat;
  useKeep(unsentName(chat.sessionId), chat.pending.length ? chat.pending : null);

  const startedId = sessionId ? null : chat.sessionId;
  const announce = useEffectEvent((id: string) => onStarted?.(id));
  useEffect(() => {
    if (startedId) announce(startedId);
  }, [startedId]);

  const details = useDetails(chat);
  const agent = details ? details.agent : picked;
  const myId = viewer.member?.id;
  const [dialog, show] = useState<OpenDialog | null>(null);
  const conversing = useMemo((): Conversing => {
    const commands = details?.commands ?? [];
    const can = (name: string) => commands.some((command) => command.name === name);
    const owns = !session || session.owner?.id === myId;
    const shared = (session?.participantCount ?? 1) > 1;
    const asks = !session || mayAsk(session);
    return { store, session, agent, myId, owns, asks, shared, commands, can, show };
  }, [store, session, agent, myId, details]);

  const update = useMutation(ConversationUpdateDocument);
  const needsPurpose = Boolean(agent?.requiresPurpose && !session?.purpose && conversing.owns);
  const settling = status === "loading" || (status === "new" && (loading || defaults.isLoading));
  const ready = !settling && !(needsPurpose && !purpose.trim());
  const pointing = usePointing();
  function send(written: SendInput) {
    // A post cannot point at fields, so they wait for a message that the agent answers.
    const posts = session?.myRole === "POST" || (session?.mode === "DISCUSSION" && !written.ask);
    const input = {
      ...written,
      openRecordId: pointing.openRecordId,
      picks: posts ? [] : pointing.take(),
    };
    const deliver = () => void store.send(input);
    if (!(session && needsPurpose)) return deliver();
    update.mutateAsync({ input: { sessionId: session.id, purpose } }).then(deliver, deliver);
  }

  const root = useRef<HTMLDivElement>(null);
  const reason = readOnlyReason(session, Boolean(myId) && viewer.can("chat"));
  const blank = !chat.messages.length && !chat.pending.length && session?.phase !== "RUNNING";
  const broken = status === "gone" || (status === "error" && !session);
  return (
    <ConversingContext value={conversing}>
      <div ref={root} className={styles.chat}>
        {status === "gone" ? (
          <Empty icon={<MessageSquareOff />} title="This conversation is not available">
            It has been deleted, or is not shared with you.
          </Empty>
        ) : broken ? (
          <ErrorState error={chat.error} onRetry={store.reload} />
        ) : settling ? (
          <div className={styles.fill}>
            <Loading />
          </div>
        ) : blank ? (
          <Start
            agents={session ? [] : agents}
            unavailable={!session && Boolean(wantedId) && !picked}
            onPick={pickAgent}
            onStarter={ready && !reason ? (text) => send({ text }) : undefined}
          />
        ) : (
          <Transcript chat={chat} />
        )}
        {!broken && (
          <div className={styles.dock}>
            <Plan items={chat.plan} />
            {!reason && <Pointers subjectId={session ? undefined : subjectId} />}
            {session && <TypeDraft sessionId={session.id} />}
            {needsPurpose && !reason && (
              <Field label="Purpose" hint="This agent needs to know what the chat is for.">
                <Input value={purpose} onValue={setPurpose} maxLength={2000} required />
              </Field>
            )}
            {reason ? (
              <ReadOnly reason={reason} parentId={details?.parent?.id} />
            ) : (
              <Composer sessionId={chat.sessionId} dropZone={root} ready={ready} onSend={send}>
                {(status === "new" || conversing.can("model")) && (
                  <ModelPicker
                    value={session ? session.model : model}
                    onValue={(model) =>
                      session
                        ? update.mutate({ input: { sessionId: session.id, model } })
                        : setModel(model)
                    }
                  />
                )}
              </Composer>
            )}
          </div>
        )}
        {dialog && session && (
          <Dialogs dialog={dialog} sessionId={session.id} onClose={() => show(null)} />
        )}
      </div>
    </ConversingContext>
  );
}
