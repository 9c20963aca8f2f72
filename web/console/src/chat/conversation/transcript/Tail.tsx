// What follows the last message: work under way, what waits for a person, and what went wrong.

import type { PendingSend, SessionSnapshot } from "@antiphon/client";
import { RotateCw } from "lucide-react";
import { Button, Callout, CopyButton, plural, VisuallyHidden } from "../../../ui";
import { useAct } from "../actions";
import { AccessCard } from "../cards/AccessCard";
import { ApprovalCard } from "../cards/ApprovalCard";
import { QuestionsCard } from "../cards/QuestionsCard";
import { useConversing } from "../context";
import { Bubble } from "./Said";
import styles from "./Transcript.module.css";

const COMPACTIONS = {
  COMPACTED: "Earlier messages have been summarised for the model.",
  NOTHING_TO_FOLD: "There is too little to summarise yet.",
  FAILED: "Earlier messages could not be summarised.",
};

export function Tail({ chat }: { chat: SessionSnapshot }) {
  const { store, session, myId, can } = useConversing();
  const act = useAct();
  const running = session?.phase === "RUNNING";
  const turn = session?.lastTurn;
  const notice = chat.notices.findLast(({ aboutMessageId }) => !aboutMessageId);
  const cutShort = chat.messages.at(-1)?.finishReason === "INTERRUPTED";
  // A message that wakes an idle agent is about to be read, and is not worth calling queued.
  const waits = session?.phase !== "IDLE";
  return (
    <div className={styles.tail}>
      {notice && <p className={styles.change}>{notice.text}</p>}
      {chat.compaction && (
        <p className={styles.change}>
          {COMPACTIONS[chat.compaction.outcome]} {chat.compaction.error?.message}
        </p>
      )}
      {(running || session?.compacting) && !chat.draft && <div className={styles.working} />}
      {session?.parkedOn.includes("SUB_AGENTS") && (
        <p className={styles.note}>Waiting for sub-agents to finish.</p>
      )}
      {session?.parkedOn.includes("BROWSER_TOOL") && (
        <p className={styles.note}>Waiting for a tool that runs in another window.</p>
      )}
      {turn?.outcome === "CANCELLED" && !cutShort && <p className={styles.note}>Stopped.</p>}
      {turn?.outcome === "FAILED" && (
        <Callout
          tone="danger"
          action={
            can("retry") && (
              <Button
                size="sm"
                icon={<RotateCw />}
                loading={act.isPending}
                onClick={() => act.mutate(store.retry)}
              >
                Retry
              </Button>
            )
          }
        >
          {turn.error?.message ?? "The agent could not answer."}
        </Callout>
      )}
      {chat.approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {chat.questions.map((set) => (
        <QuestionsCard key={set.id} set={set} />
      ))}
      {chat.setupRequests.map((request) => (
        <AccessCard key={request.id} request={request} />
      ))}
      {chat.queued.map((message) => (
        <Bubble key={message.id} message={message} text={message.text} waiting={waits}>
          <div className={styles.status}>
            {waits && "Queued"}
            {waits && message.clientMessageId && message.author?.id === myId && (
              <Button
                size="sm"
                variant="ghost"
                onClick={() => act.mutate(() => store.withdraw(message.clientMessageId ?? ""))}
              >
                Withdraw
              </Button>
            )}
          </div>
        </Bubble>
      ))}
      {chat.pending.map((send) => (
        <Unsent key={send.clientMessageId} send={send} />
      ))}
      {chat.error && (
        <Callout
          tone="warning"
          action={
            <Button size="sm" onClick={store.reload}>
              Try again
            </Button>
          }
        >
          This conversation is not up to date. {chat.error.message}
        </Callout>
      )}
      <VisuallyHidden role="status">
        {running ? "The agent is working." : turn?.outcome === "COMPLETED" && "The agent is done."}
      </VisuallyHidden>
    </div>
  );
}

function Unsent({ send: { clientMessageId, input, error } }: { send: PendingSend }) {
  const { store } = useConversing();
  const files = input.fileIds?.length ?? 0;
  return (
    <Bubble text={input.text} waiting={Boolean(error)}>
      <div className={styles.status}>
        {files > 0 && <span>With {plural(files, "file")}</span>}
        {error && (
          <>
            <span role="alert">Not sent. {error.message}</span>
            <CopyButton text={input.text} label="Copy message" />
            <Button size="sm" variant="ghost" onClick={() => store.discard(clientMessageId)}>
              Discard
            </Button>
            <Button size="sm" onClick={() => void store.resend(clientMessageId)}>
              Send again
            </Button>
          </>
        )}
      </div>
    </Bubble>
  );
}
