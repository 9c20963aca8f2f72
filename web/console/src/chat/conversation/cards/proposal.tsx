// What an approval asks, in the words of its tool.

import type { Approval } from "@antiphon/client";
import type { ReactNode } from "react";
import { JsonView, Text } from "../../../ui";
import { Command, commandOf } from "../Command";
import { asList, asObject, asText } from "../json";
import { Plainly } from "../Plainly";
import styles from "./cards.module.css";
import { SetupPreview } from "./SetupPreview";

const READERS: Partial<Record<string, string>> = {
  WORKSPACE: "Agents across the workspace will read it.",
  MEMBER: "Agents will read it in your own chats.",
  DEFINITION: "It will read this in everyone’s chats and runs.",
  RECORD: "Agents will read it when this record comes up.",
};

export function proposalOf(approval: Approval): { title: ReactNode; body: ReactNode } {
  const { name } = approval.toolCall;
  const preview = asObject(approval.preview);
  const title = (
    <>
      Allow <code>{name}</code> to run?
    </>
  );
  if (approval.arguments === null) {
    const hidden = "This agent keeps the details of its tool calls hidden.";
    return { title, body: <p className={styles.muted}>{hidden}</p> };
  }
  if (name === "upsert_agent" && preview.setup) {
    const verb = preview.action === "CREATE" ? "Create" : "Change";
    const noun = asText(preview.kind).toLowerCase();
    return {
      title: `${verb} the ${noun} “${asText(asObject(preview.setup).name)}”?`,
      body: <SetupPreview preview={preview} />,
    };
  }
  if (name === "propose_memory" && preview.text) {
    return {
      title: `Add to the memory of ${preview.kind === "WORKSPACE" ? "the workspace" : `“${asText(preview.title)}”`}?`,
      body: (
        <>
          <blockquote className={styles.quote}>{asText(preview.text)}</blockquote>
          <p className={styles.muted}>{READERS[asText(preview.kind)]}</p>
        </>
      ),
    };
  }
  if (name === "set_work_mode") {
    const enters = asObject(approval.arguments).mode === "ARCHITECT";
    const effect = enters ? "will be able to" : "will no longer";
    return {
      title: enters ? "Switch to architect mode?" : "Leave architect mode?",
      body: <Text>The agent {effect} propose agents, routines and object types.</Text>,
    };
  }
  if (commandOf(name, approval.arguments)) {
    return {
      title: "Run this command in the sandbox?",
      body: <Command given={approval.arguments} />,
    };
  }
  return {
    title,
    body: (
      <>
        {approval.preview !== null && <Plainly value={withTitles(approval.preview)} depth={2} />}
        <JsonView label="arguments" value={approval.arguments} />
      </>
    ),
  };
}

/** The arguments have the ids of records and documents already. */
function withTitles(preview: unknown): unknown {
  const all = asObject(preview);
  const key = ["records", "documents"].find((each) => each in all);
  return key
    ? { ...all, [key]: asList(all[key]).map((each) => asObject(each).title ?? each) }
    : preview;
}
