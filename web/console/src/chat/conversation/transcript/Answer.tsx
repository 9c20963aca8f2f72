// The agent's steps in a row, shown as one answer.

import type { Draft, Message } from "@antiphon/client";
import { Fragment, memo } from "react";
import { AgentAvatar, CopyButton, cx, RelativeTime } from "../../../ui";
import { agentName, useConversing } from "../context";
import { Prose } from "../Prose";
import { Activity } from "./Activity";
import { ForkButton } from "./ForkButton";
import { Made } from "./Made";
import { toBlocks, wholeAnswer } from "./rows";
import styles from "./Transcript.module.css";

const ENDINGS: Partial<Record<string, string>> = {
  LENGTH: "The answer reached the model's length limit.",
  REFUSED: "The model declined to answer.",
  INTERRUPTED: "This answer was cut short.",
};

interface Props {
  steps: readonly Message[];
  draft: Draft | undefined;
  last: boolean;
}

export const Answer = memo(function Answer({ steps, draft, last }: Props) {
  const { agent, session, shared, store } = useConversing();
  const blocks = toBlocks(steps, draft);
  const hasText = blocks.some((block) => typeof block === "string");
  const underWay = last && session?.phase !== "IDLE";
  const asking = blocks.flat().some((item) => typeof item !== "string" && item.state === "PENDING");
  const end = underWay || draft || (last && asking) ? undefined : steps.at(-1);
  const ending = ENDINGS[end?.finishReason ?? ""];
  return (
    <article className={styles.answer} aria-label={agentName(agent)} aria-busy={Boolean(draft)}>
      {shared && (
        <div className={styles.author}>
          <AgentAvatar appearance={agent?.appearance} size={22} />
          {agentName(agent)}
        </div>
      )}
      {blocks.map((block, index) =>
        typeof block === "string" ? (
          <Prose key={index} text={block} />
        ) : (
          <Fragment key={index}>
            <Activity work={block} live={underWay && index === blocks.length - 1} />
            <Made work={block} />
          </Fragment>
        ),
      )}
      {ending && <p className={styles.note}>{ending}</p>}
      {end && hasText && (
        <div className={cx(styles.actions, last && styles.shown)}>
          <CopyButton text={() => wholeAnswer(store, end)} label="Copy answer" />
          <ForkButton messageId={end.id} />
          <RelativeTime value={end.createdAt} />
          {end.model && <span className={styles.model}>{end.model}</span>}
        </div>
      )}
    </article>
  );
});
