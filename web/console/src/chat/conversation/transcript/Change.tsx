// A row that records a change to the session.

import type { Message, MessagePart } from "@antiphon/client";
import { Fragment, type ReactNode } from "react";
import { RecordLink } from "../../../records/RecordLink";
import { plural } from "../../../ui";
import styles from "./Transcript.module.css";

const ROLES = { VIEW: "read", POST: "post", ASK: "post and ask the agent" };
const list = new Intl.ListFormat("en");

function describe(part: MessagePart, author: string | undefined): ReactNode {
  const who = author ?? "Someone";
  switch (part.__typename) {
    case "ParticipantsPart": {
      const names = part.members.slice(0, 5).map(({ name }) => name);
      if (part.count > names.length) names.push(plural(part.count - names.length, "other"));
      const people = list.format(names);
      if (part.change === "ADDED") return `${who} added ${people}`;
      if (part.role) return `${people} can now ${ROLES[part.role]}`;
      return author ? `${author} removed ${people}` : `${people} left the workspace`;
    }
    case "ModePart":
      return part.mode === "DISCUSSION"
        ? `${who} made this a discussion: the agent answers only when asked`
        : `${who} set the agent to answer every message`;
    case "AgentPart":
      return `${who} switched to ${part.agentName ?? "the general assistant"}`;
    case "SubjectPart":
      if (part.cleared) return `${who} cleared the subject`;
      return (
        <>
          {author ? `${author} set the subject to ` : "This chat is now about "}
          {part.record ? <RecordLink record={part.record} /> : "a record that you cannot open"}
        </>
      );
    case "TextPart":
      return part.text;
    default:
      return "";
  }
}

export function Change({ message }: { message: Message }) {
  return (
    <p className={styles.change}>
      {message.parts.map((part, index) => (
        <Fragment key={index}>{describe(part, message.author?.name)} </Fragment>
      ))}
    </p>
  );
}
