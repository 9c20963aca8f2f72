// The navigation, the current area and the chat panel.

import { Compass, Lock } from "lucide-react";
import { Redirect, useLocation } from "wouter";
import { useViewer } from "../data";
import { NotificationToasts } from "../inbox/NotificationToasts";
import { Empty, LinkButton, useShortcut } from "../ui";
import { areaOf, useAreas } from "./areas";
import { Boundary } from "./Boundary";
import { useChatPlace } from "./chatPlace";
import styles from "./Layout.module.css";
import { Navigation } from "./Navigation";
import { SidePanel } from "./SidePanel";

export function Layout() {
  const [location] = useLocation();
  const { can, member } = useViewer();
  const { panelOpen } = useChatPlace();
  return (
    <div className={styles.layout}>
      <Navigation />
      <main className={styles.main}>
        <Boundary key={areaOf(location)}>
          <CurrentArea />
        </Boundary>
      </main>
      {panelOpen && <SidePanel />}
      {can("chat") && <ChatShortcuts />}
      {member && <NotificationToasts />}
    </div>
  );
}

function ChatShortcuts() {
  const place = useChatPlace();
  useShortcut("j", () => place.toggle());
  useShortcut("o", () => place.openChat());
  return null;
}

function CurrentArea() {
  const [location] = useLocation();
  const areas = useAreas();
  const area = areas.find(({ path }) => path === areaOf(location));
  const home = <LinkButton href="/">Go to the start</LinkButton>;
  if (location === "/")
    return <Redirect replace to={areas.find(({ offered }) => offered)?.path ?? "/settings"} />;
  if (!area) return <Empty icon={<Compass />} title="There is no such page" action={home} />;
  if (!area.reachable)
    return <Empty icon={<Lock />} title="Your role does not include this page" action={home} />;
  return <area.Page />;
}
