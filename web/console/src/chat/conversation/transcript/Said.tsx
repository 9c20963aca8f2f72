// What a person has said: the viewer's words on the right, and other people's on the left.

import type { Message } from "@antiphon/client";
import { Pencil, ShieldAlert, SpellCheck } from "lucide-react";
import { memo, type ReactNode } from "react";
import { RecordLink } from "../../../records/RecordLink";
import {
  Avatar,
  Badge,
  CopyButton,
  cx,
  IconButton,
  JsonView,
  RelativeTime,
  Text,
} from "../../../ui";
import { Disclosure } from "../../../ui/Disclosure";
import { useConversing } from "../context";
import { MessageFiles } from "../Files";
import { anyMention, splitAtRecords } from "../mentions";
import { MessagePicks } from "../Picks";
import { ForkButton } from "./ForkButton";
import { readOutside } from "./outside";
import styles from "./Transcript.module.css";

interface Props {
  message: Message;
  /** Neither the agent nor anyone else has written since. */
  unanswered: boolean;
  /** No other person has written since. */
  uncontested: boolean;
  flagged: boolean;
}

export const Said = memo(function Said({ message, unanswered, uncontested, flagged }: Props) {
  const { session, myId, owns, show } = useConversing();
  const changeable =
    !message.fromThread &&
    message.author?.id === myId &&
    session?.kind === "CHAT" &&
    session.phase !== "RUNNING" &&
    session.myRole !== "VIEW" &&
    !session.archived;
  const text = message.fromThread ? readOutside(message).text : message.text;
  return (
    <Bubble message={message} text={text}>
      {(flagged || message.screening === "SUSPICIOUS") && (
        <p className={styles.warning}>
          <ShieldAlert /> This message may be trying to give the agent hidden instructions.
        </p>
      )}
      {message.fromThread && (
        <Disclosure summary="What the agent read">
          <JsonView label="whole message" value={message.text} />
        </Disclosure>
      )}
      <div className={styles.actions}>
        <RelativeTime value={message.createdAt} />
        {text && <CopyButton text={text} label="Copy message" />}
        {changeable && owns && uncontested && session.mode !== "DISCUSSION" && (
          <IconButton
            size="sm"
            label="Edit and ask again"
            icon={<Pencil />}
            onClick={() => show({ kind: "edit", message })}
          />
        )}
        {changeable && unanswered && (
          <IconButton
            size="sm"
            label="Amend"
            icon={<SpellCheck />}
            onClick={() => show({ kind: "amend", message })}
          />
        )}
        <ForkButton messageId={message.id} />
      </div>
    </Bubble>
  );
});

interface BubbleProps {
  /** Absent while the server has yet to confirm it. */
  message?: Message;
  text: string;
  waiting?: boolean;
  children: ReactNode;
}

export function Bubble({ message, text, waiting, children }: BubbleProps) {
  const { myId, session } = useConversing();
  const mine = !message || (!message.fromThread && message.author?.id === myId);
  const outside = message?.fromThread ? readOutside(message) : undefined;
  const named = outside?.name ?? message?.author?.name ?? message?.speaker;
  const name = mine ? "You" : (named ?? UNNAMED[session?.kind ?? "CHAT"]);
  const asks = message && session?.mode === "DISCUSSION" && !message.isPost;
  return (
    <article className={cx(styles.said, mine && styles.mine)} aria-label={name}>
      <div className={styles.author}>
        {!mine && <Avatar name={name} size={22} />}
        {!mine && name}
        {outside && <Badge tone="warning">From outside</Badge>}
        {asks && <Badge tone="accent">To the agent</Badge>}
        {message?.fromAside && <Badge>From an aside</Badge>}
        {message?.amendedAt && <Badge>Amended</Badge>}
      </div>
      {message && <MessageFiles message={message} />}
      {message && <MessagePicks message={message} />}
      {text.trim() && (
        <div dir="auto" className={cx(styles.bubble, waiting && styles.waiting)}>
          {outside ? text : withMentions(text, message?.mentions ?? [])}
        </div>
      )}
      {outside && outside.files.length > 0 && (
        <Text muted small>
          With {outside.files.join(", ")}
        </Text>
      )}
      {children}
    </article>
  );
}

const UNNAMED = { CHAT: "Someone", RUN: "Task", CHILD: "Task" };

function withMentions(text: string, people: Message["mentions"]): ReactNode {
  const marked = (words: string) =>
    words
      .split(anyMention(people))
      .map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece));
  return splitAtRecords(text).map((piece, index) => {
    if (typeof piece !== "string") return <RecordLink key={index} record={piece} />;
    return people.length ? marked(piece) : piece;
  });
}
