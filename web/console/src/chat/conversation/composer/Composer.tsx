// Where a message is written.

import type { SendInput } from "@antiphon/client";
import { ArrowUp, Paperclip, Square } from "lucide-react";
import {
  useId,
  useLayoutEffect,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
  type RefObject,
} from "react";
import { flushSync } from "react-dom";
import { IconButton, Switch } from "../../../ui";
import { useAct } from "../actions";
import { agentName, useConversing } from "../context";
import { isRecord, withRecordIds } from "../mentions";
import { Attachments } from "./Attachments";
import { needsArgument, parseCommand, useCommands } from "./commands";
import styles from "./Composer.module.css";
import { sends } from "./keys";
import { MoreMenu } from "./MoreMenu";
import { Suggestions } from "./Suggestions";
import { useTypingSignal } from "./useTypingSignal";
import { useDraft } from "./useDraft";
import { useDrop } from "./useDrop";
import { useSuggestions, type Suggestion } from "./useSuggestions";

interface Props {
  sessionId: string | null;
  dropZone: RefObject<HTMLElement | null>;
  /** Until it is, one can write but not send. */
  ready: boolean;
  onSend: (input: SendInput) => void;
  /** More controls, beside the send button. */
  children: ReactNode;
}

/** On a touch screen, focus would bring up the keyboard over what there is to read. */
const hasMouse = () => matchMedia("(hover: hover)").matches;

export function Composer({ sessionId, dropZone, ready, onSend, children }: Props) {
  const { store, session, agent, commands, owns, can } = useConversing();
  const draft = useDraft(sessionId);
  const { text } = draft;
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const dropping = useDrop(dropZone, (files) => draft.attach(files));
  const signalTyping = useTypingSignal();
  const { run, running } = useCommands();
  const stop = useAct();
  const [ask, setAsk] = useState(false);
  const [objection, setObjection] = useState("");

  const listId = useId();
  const [caret, setCaret] = useState(0);
  // Null once Escape has put the list away.
  const [highlighted, highlight] = useState<number | null>(0);
  const { suggestions, closed } = useSuggestions(text, caret, draft.mentions);
  const active = Math.min(highlighted ?? -1, suggestions.length - 1);
  const suggestion = suggestions[active];

  useLayoutEffect(() => {
    if (!box.current || CSS.supports("field-sizing", "content")) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  function write(next: string, at: number) {
    draft.write(next);
    setCaret(at);
    highlight(0);
    setObjection("");
    signalTyping(next !== "" && !next.startsWith("/"));
  }

  function complete(before: string, after = "") {
    flushSync(() => write(before + after, before.length));
    box.current?.setSelectionRange(before.length, before.length);
  }

  function pick(chosen: Suggestion) {
    if (chosen.kind === "mention") {
      draft.mention(chosen.named);
      complete(`${text.slice(0, chosen.from)}@${chosen.named.name} `, text.slice(caret));
    } else if (chosen.kind === "argument") run(chosen.command, chosen.value, () => write("", 0));
    else if (needsArgument(chosen.command)) complete(`${chosen.label} `);
    else run(chosen.command, "", () => write("", 0));
  }

  const filled = Boolean(text.trim()) || draft.files.length > 0;
  const sendable = filled && ready && !draft.uploading && !running;
  function submit() {
    if (!sendable) return;
    const { command, argument = "" } = parseCommand(text, commands) ?? {};
    if (command && needsArgument(command) && (closed || !argument)) {
      highlight(0);
      return setObjection(
        closed
          ? `Choose from the list. Type less if /${command.name} offers nothing.`
          : `/${command.name} needs ${command.argumentHint} after it.`,
      );
    }
    if (command && command.operation !== "sendMessage") {
      return run(command, argument, () => write("", 0));
    }
    const mentioned = draft.mentions.filter(({ name }) => text.includes(`@${name}`));
    onSend({
      text: withRecordIds(command ? argument : text.trim(), mentioned),
      fileIds: draft.files.map(({ id }) => id),
      mentions: [...new Set(mentioned.filter((each) => !isRecord(each)).map(({ id }) => id))],
      ask: command || (ask && can("ask")) ? true : undefined,
    });
    draft.clear();
    signalTyping(false);
    box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (suggestion && step) highlight((active + step + suggestions.length) % suggestions.length);
    else if (suggestion && event.key === "Escape") highlight(null);
    else if (suggestion && (sends(event) || (event.key === "Tab" && !event.shiftKey)))
      pick(suggestion);
    else if (sends(event)) submit();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const posts = session?.myRole === "POST" || (session?.mode === "DISCUSSION" && !ask);
  const stoppable = session && session.phase !== "IDLE" && (owns || can("stop"));
  return (
    <div className={styles.composer} data-dropping={dropping || undefined}>
      {suggestion && (
        <Suggestions id={listId} suggestions={suggestions} active={active} onPick={pick} />
      )}
      <Attachments draft={draft} />
      <textarea
        ref={box}
        rows={1}
        dir="auto"
        autoFocus={hasMouse()}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={suggestion && listId}
        aria-activedescendant={suggestion && `${listId}-${active}`}
        placeholder={
          dropping
            ? "Drop files to attach them"
            : `Message ${posts ? "everyone" : agentName(agent)}`
        }
        value={text}
        onChange={({ target }) => write(target.value, target.selectionStart)}
        onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
        onKeyDown={onKeyDown}
        onPaste={(event) => {
          // Office programs put a picture of copied text beside the text.
          const { files, types } = event.clipboardData;
          if (!files.length || types.includes("text/rtf")) return;
          event.preventDefault();
          draft.attach(files);
        }}
      />
      {objection && (
        <p role="alert" className={styles.objection}>
          {objection}
        </p>
      )}
      <div className={styles.controls}>
        <input
          ref={picker}
          type="file"
          hidden
          multiple
          accept={draft.accept}
          onChange={({ target }) => {
            draft.attach(target.files ?? []);
            target.value = "";
          }}
        />
        <IconButton
          size="sm"
          label="Attach files"
          icon={<Paperclip />}
          onClick={() => picker.current?.click()}
        />
        <MoreMenu />
        {can("ask") && <Switch label="Ask the agent" checked={ask} onValue={setAsk} />}
        <span className={styles.gap} />
        {children}
        {stoppable && (
          <IconButton
            className={styles.round}
            variant={filled ? "secondary" : "primary"}
            label="Stop"
            icon={<Square className={styles.stop} />}
            loading={stop.isPending}
            onClick={() => {
              stop.mutate(store.stop);
              if (hasMouse()) box.current?.focus();
            }}
          />
        )}
        {(filled || !stoppable) && (
          <IconButton
            className={styles.round}
            variant="primary"
            label="Send"
            icon={<ArrowUp />}
            disabled={!sendable}
            onClick={submit}
          />
        )}
      </div>
    </div>
  );
}
