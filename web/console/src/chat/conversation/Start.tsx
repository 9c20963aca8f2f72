// What an empty chat shows: who will answer, and ways to begin.

import { ChevronsUpDown } from "lucide-react";
import { AgentAvatar, Button, Callout, Menu, MenuChoices } from "../../ui";
import styles from "./Chat.module.css";
import { agentName, useConversing, type Agent } from "./context";

interface Props {
  /** Those to choose from. */
  agents: readonly Agent[];
  /** The agent that was asked for would not answer. */
  unavailable: boolean;
  /** An empty id is the general assistant. */
  onPick: (agentId: string) => void;
  onStarter: ((text: string) => void) | undefined;
}

export function Start({ agents, unavailable, onPick, onStarter }: Props) {
  const { agent, session } = useConversing();
  const options = [null, ...agents].map((each) => ({
    value: each?.id ?? "",
    label: agentName(each),
    icon: <AgentAvatar appearance={each?.appearance} size={20} />,
  }));
  return (
    <div className={styles.fill}>
      <div className={styles.start}>
        {unavailable && <Callout tone="warning">That agent is not available to you.</Callout>}
        <AgentAvatar appearance={agent?.appearance} size={64} />
        <h2>{agentName(agent)}</h2>
        <p>{agent ? agent.description : "Ask a question, or bring a file to work on."}</p>
        {!session && agents.length > 0 && (
          <Menu
            align="center"
            trigger={
              <Button size="sm" variant="ghost" icon={<ChevronsUpDown />}>
                Change agent
              </Button>
            }
          >
            <MenuChoices value={agent?.id ?? ""} options={options} onChange={onPick} />
          </Menu>
        )}
        <div className={styles.starters}>
          {agent?.starters.map((text, index) => (
            <button key={index} disabled={!onStarter} onClick={() => onStarter?.(text)}>
              {text}
            </button>
          ))}
        </div>
      </div>
    </div>
  );
}
