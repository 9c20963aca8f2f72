// Thinking and tool calls, folded into one line that opens into a timeline.

import type { ToolCall } from "@antiphon/client";
import { Ban, Brain, Check, ChevronRight, CircleAlert, Clock, CornerDownRight } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useChatPlace } from "../../../shell/chatPlace";
import { Button, cx, formatDuration, JsonView, plural, Spinner } from "../../../ui";
import { Command, commandOf } from "../Command";
import styles from "./Activity.module.css";
import type { Work } from "./rows";

const STATES: Record<ToolCall["state"], [icon: ReactNode, words: string]> = {
  PENDING: [<Clock />, "Waiting"],
  RUNNING: [<Spinner />, "Running"],
  SUCCEEDED: [<Check />, "Done"],
  FAILED: [<CircleAlert />, "Failed"],
  REJECTED: [<Ban />, "Rejected"],
  CANCELLED: [<Ban />, "Cancelled"],
  UNKNOWN: [<CircleAlert />, "No result came back, so it may have taken effect"],
};

function summary(work: readonly Work[], live: boolean): string {
  const calls = work.filter((item) => typeof item !== "string");
  const running = calls.find(({ state }) => state === "RUNNING");
  const waiting = calls.find(({ state }) => state === "PENDING");
  if (running) return `Running ${running.name}`;
  if (waiting?.name === "ask_questions") return "Waiting for an answer";
  if (waiting?.name === "request_setup") return "Waiting for access";
  if (waiting) return `Waiting to run ${waiting.name}`;
  if (live && typeof work.at(-1) === "string") return "Thinking";
  if (!calls[0]) return "Thought it through";
  const what = calls.length === 1 ? calls[0].name : plural(calls.length, "tool");
  const undone = calls.filter(({ state }) => state !== "SUCCEEDED");
  const words = `${calls.length < work.length ? "Thought and called" : "Called"} ${what}`;
  return undone.length ? `${words} · ${undone.length} did not succeed` : words;
}

export function Activity({ work, live }: { work: readonly Work[]; live: boolean }) {
  return (
    <Fold className={cx(styles.line, live && styles.live)} label={summary(work, live)}>
      <ol className={styles.timeline}>
        {work.map((item, index) => (
          <li key={index} data-state={typeof item === "string" ? undefined : item.state}>
            {typeof item === "string" ? (
              <>
                <Brain />
                <p className={styles.thought}>{item}</p>
              </>
            ) : (
              <Call call={item} />
            )}
          </li>
        ))}
      </ol>
    </Fold>
  );
}

function Call({ call }: { call: ToolCall }) {
  const { openChat } = useChatPlace();
  const { childSessionId, startedAt, endedAt } = call;
  const [icon, words] = STATES[call.state];
  const command = commandOf(call.name, call.arguments);
  const took = startedAt && endedAt && Date.parse(endedAt) - Date.parse(startedAt);
  return (
    <>
      {icon}
      <div className={styles.call}>
        <Fold
          className={styles.line}
          label={
            <>
              <code className={cx(command && styles.command)}>
                {command ? `$ ${command}` : call.name}
              </code>{" "}
              {words}
              {typeof took === "number" && ` · ${formatDuration(took)}`}
            </>
          }
        >
          {call.detailsHidden ? (
            <p>This agent keeps the details of its tool calls hidden.</p>
          ) : command ? (
            <Command given={call.arguments} result={call.result} />
          ) : (
            <>
              <p>Arguments</p>
              <JsonView label="arguments" value={call.arguments} />
              {call.result !== null && (
                <>
                  <p>Result</p>
                  <JsonView label="result" value={call.result} />
                </>
              )}
            </>
          )}
        </Fold>
        {childSessionId && (
          <Button
            size="sm"
            icon={<CornerDownRight />}
            onClick={() => openChat({ sessionId: childSessionId })}
          >
            Open the sub-agent
          </Button>
        )}
      </div>
    </>
  );
}

/** Unlike `details`, it mounts nothing while it is closed. */
function Fold(props: { className: string | undefined; label: ReactNode; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <div className={styles.fold}>
      <button className={props.className} aria-expanded={open} onClick={() => setOpen(!open)}>
        <span>{props.label}</span>
        <ChevronRight />
      </button>
      {open && props.children}
    </div>
  );
}
