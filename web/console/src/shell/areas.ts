// The console's areas. server/assets.py lists their paths too, to answer deep links.

import { Activity, Bot, Boxes, Inbox, MessageCircle, Repeat2, Settings } from "lucide-react";
import { lazy } from "react";
import { useViewer } from "../data";

const AREAS = [
  {
    path: "/chat",
    label: "Chat",
    Icon: MessageCircle,
    needs: "chat",
    Page: lazy(() => import("../chat/ChatPage")),
  },
  {
    path: "/agents",
    label: "Agents",
    Icon: Bot,
    needs: "definitions:read",
    Page: lazy(() => import("../definitions/AgentsPage")),
  },
  {
    path: "/routines",
    label: "Routines",
    Icon: Repeat2,
    needs: "definitions:read",
    Page: lazy(() => import("../definitions/RoutinesPage")),
  },
  {
    path: "/records",
    label: "Records",
    Icon: Boxes,
    needs: "records:read",
    Page: lazy(() => import("../records/RecordsPage")),
  },
  {
    path: "/monitoring",
    label: "Monitoring",
    Icon: Activity,
    needs: "definitions:read",
    Page: lazy(() => import("../monitoring/MonitoringPage")),
  },
  {
    path: "/inbox",
    label: "Inbox",
    Icon: Inbox,
    needs: "a person",
    Page: lazy(() => import("../inbox/InboxPage")),
  },
  {
    path: "/settings",
    label: "Settings",
    Icon: Settings,
    needs: null,
    Page: lazy(() => import("../settings/SettingsPage")),
  },
] as const;

/** All of them, each saying whether the viewer's navigation offers it. */
export function useAreas() {
  const { can, member } = useViewer();
  return AREAS.map((area) => {
    const offered = area.needs === "a person" ? member !== null : !area.needs || can(area.needs);
    // Someone who may not chat can still read a run's session, or one shared with them.
    // Likewise, anyone can read the records that they own.
    return { ...area, offered, reachable: offered || ["/chat", "/records"].includes(area.path) };
  });
}

/** The first segment of a path, as in `/chat`. */
export function areaOf(location: string): string {
  return `/${location.split("/")[1] ?? ""}`;
}
