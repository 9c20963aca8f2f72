// The frame of something that waits for one person.

import type { ReactNode } from "react";
import { useConversing } from "../context";
import styles from "./cards.module.css";

type Decider = { id: string; name: string } | null;

export function useDecides(decider: Decider): boolean {
  const { myId, session } = useConversing();
  return decider !== null && decider.id === myId && !session?.archived;
}

interface Props {
  label: string;
  icon: ReactNode;
  title: ReactNode;
  decider: Decider;
  children: ReactNode;
}

export function WaitingCard({ label, icon, title, decider, children }: Props) {
  const decides = useDecides(decider);
  return (
    <section className={styles.card} aria-label={label}>
      <h3>
        {icon}
        <span>{title}</span>
      </h3>
      {children}
      {!decides && <p className={styles.muted}>Waiting for {decider?.name ?? "someone else"}.</p>}
    </section>
  );
}
