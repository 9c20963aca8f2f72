// The agent and the modes: menus for the owner, and plain words for others.

import {
  ChevronDown,
  DraftingCompass,
  MessagesSquare,
  Play,
  ShieldCheck,
  Sparkles,
  Zap,
} from "lucide-react";
import type { ReactNode } from "react";
import { useViewer } from "../../data";
import {
  AgentAvatar,
  Button,
  errorMessage,
  Menu,
  MenuChoices,
  MenuItem,
  MenuLabel,
} from "../../ui";
import { agentName } from "../conversation/context";
import { useUsableAgents } from "../conversation/queries";
import { useRights, useUpdate, type Details } from "../details";
import styles from "./Header.module.css";

const MODES = [
  { value: "ASSISTANT", label: "Assistant: answers every message", icon: <Sparkles /> },
  { value: "DISCUSSION", label: "Discussion: answers when asked", icon: <MessagesSquare /> },
] as const;
const WORK_MODES = [
  { value: "EXECUTE", label: "Execute: does the work", icon: <Play /> },
  {
    value: "ARCHITECT",
    label: "Architect: builds agents, routines and types",
    icon: <DraftingCompass />,
  },
] as const;
const APPROVALS = [
  { value: "ASK", label: "Ask before making changes", icon: <ShieldCheck /> },
  { value: "AUTO", label: "Make changes without asking", icon: <Zap /> },
] as const;

export function Settings({ session }: { session: Details }) {
  const { edits } = useRights(session);
  const update = useUpdate(session.id);
  const discussing = session.mode === "DISCUSSION";
  const automatic = session.approvalMode === "AUTO" && !session.hasOthersWords;
  const { can } = useViewer();
  const building = session.workMode === "ARCHITECT";
  const mayBuild =
    can("definitions:read") && (can("definitions:create") || can("definitions:edit"));
  if (session.kind === "RUN" && !session.agent) return null;
  return (
    <>
      <Chip
        name="Agent"
        value={agentName(session.agent)}
        icon={<AgentAvatar appearance={session.agent?.appearance} size={16} />}
        keepWords
      >
        {edits && (
          <AgentChoices
            session={session}
            onChange={(agentId) => update({ agentId: agentId || null })}
          />
        )}
      </Chip>
      {(session.participantCount > 1 || discussing) && (
        <Chip
          name="Mode"
          value={discussing ? "Discussion" : "Assistant"}
          icon={discussing ? <MessagesSquare /> : <Sparkles />}
        >
          {edits && (
            <MenuChoices
              value={discussing ? "DISCUSSION" : "ASSISTANT"}
              options={MODES}
              onChange={(mode) => update({ mode })}
            />
          )}
        </Chip>
      )}
      {(building || (edits && mayBuild)) && (
        <Chip
          name="Work"
          value={building ? "Architect" : "Execute"}
          icon={building ? <DraftingCompass /> : <Play />}
        >
          {edits && (
            <MenuChoices
              value={session.workMode}
              options={WORK_MODES}
              onChange={(workMode) => update({ workMode })}
            />
          )}
        </Chip>
      )}
      {edits && (
        <Chip
          name="Approvals"
          value={automatic ? "Automatic" : "Asks first"}
          icon={automatic ? <Zap /> : <ShieldCheck />}
        >
          <MenuChoices
            value={automatic ? "AUTO" : "ASK"}
            options={APPROVALS.map((each) => ({ ...each, disabled: session.hasOthersWords }))}
            onChange={(approvalMode) => update({ approvalMode })}
          />
          {session.hasOthersWords && (
            <MenuLabel>Others have written here, so every change asks first.</MenuLabel>
          )}
        </Chip>
      )}
    </>
  );
}

interface ChipProps {
  name: string;
  value: string;
  icon: ReactNode;
  /** Other chips shrink to their icons where room is short. */
  keepWords?: boolean;
  /** Its menu, if it can be changed. */
  children: ReactNode;
}

function Chip({ name, value, icon, keepWords, children }: ChipProps) {
  if (!children)
    return (
      <span className={styles.fact} title={name}>
        {icon}
        <span className={styles.words}>{value}</span>
      </span>
    );
  const trigger = (
    <Button
      variant="ghost"
      size="sm"
      icon={icon}
      className={styles.chip}
      aria-label={`${name}: ${value}`}
    >
      <span className={keepWords ? styles.words : styles.spare}>{value}</span>
      <ChevronDown className={styles.chevron} />
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      {children}
    </Menu>
  );
}

function AgentChoices({ session, onChange }: { session: Details; onChange: (id: string) => void }) {
  const { agents, query } = useUsableAgents(true);
  const busy = session.phase === "RUNNING" || session.parkedOn.includes("APPROVALS");
  const options = [null, ...agents].map((agent) => ({
    value: agent?.id ?? "",
    label: agentName(agent),
    icon: <AgentAvatar appearance={agent?.appearance} size={20} />,
    disabled: busy,
  }));
  return (
    <>
      <MenuLabel>{busy ? "You can switch once this turn has ended" : "Switch to"}</MenuLabel>
      <MenuChoices value={session.agent?.id ?? ""} options={options} onChange={onChange} />
      {!query.data && (
        <MenuItem disabled>{query.error ? errorMessage(query.error) : "Loading…"}</MenuItem>
      )}
    </>
  );
}
