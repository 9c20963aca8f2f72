// A rail at the side, or a bar at the bottom of a phone.

import { Braces, PanelRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useViewer } from "../data";
import { useInbox } from "../inbox/live";
import { useFailingRoutineCount } from "../monitoring/useFailingRoutineCount";
import { Count, shortcutLabel, Tooltip, useIsPhone, useStored } from "../ui";
import { AccountMenu } from "./AccountMenu";
import { areaOf, useAreas } from "./areas";
import { useChatPlace } from "./chatPlace";
import { openGraphiQL } from "./credential";
import { Logo } from "./Logo";
import styles from "./Navigation.module.css";

function Face({ icon, label, badge }: { icon: ReactNode; label: string; badge?: ReactNode }) {
  return (
    <>
      <span className={styles.icon}>{icon}</span>
      {label}
      {badge}
    </>
  );
}

function FailingRoutines() {
  return <Count tone="danger" className={styles.count} value={useFailingRoutineCount()} />;
}

export function Navigation() {
  const current = areaOf(useLocation()[0]);
  const phone = useIsPhone();
  const { can } = useViewer();
  const { attentionCount, unreadNotificationCount } = useInbox();
  const place = useChatPlace();
  const key = useStored("key") ?? "";
  const areas = useAreas().filter(
    ({ offered, path }) => offered && !(phone && path === "/settings"),
  );
  const badges: Record<string, ReactNode> = {
    "/chat": <Count className={styles.count} value={attentionCount} />,
    "/monitoring": <FailingRoutines />,
    "/inbox": <Count className={styles.count} value={unreadNotificationCount} />,
  };
  return (
    <nav aria-label="Main" className={styles.nav}>
      {!phone && (
        <div className={styles.logo}>
          <Logo size={30} />
        </div>
      )}
      {areas.map(({ path, label, Icon }) => (
        <Link
          key={path}
          href={path}
          className={styles.item}
          aria-current={path === current ? "page" : undefined}
        >
          <Face icon={<Icon />} label={label} badge={badges[path]} />
        </Link>
      ))}
      {!phone && (
        <>
          <button type="button" className={styles.item} onClick={() => openGraphiQL(key)}>
            <Face icon={<Braces />} label="API" />
          </button>
          <div className={styles.gap} />
          {can("chat") && current !== "/chat" && (
            <Tooltip side="right" content="Chat from this page" shortcut={shortcutLabel("j")}>
              <button
                type="button"
                className={styles.item}
                aria-expanded={place.panelOpen}
                onClick={() => place.toggle()}
              >
                <Face icon={<PanelRight />} label="Ask" badge={badges["/chat"]} />
              </button>
            </Tooltip>
          )}
        </>
      )}
      <AccountMenu onOpenApi={() => openGraphiQL(key)} />
    </nav>
  );
}
