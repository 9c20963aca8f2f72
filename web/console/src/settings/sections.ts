// The sections of the settings, in groups, and who is shown each.

import {
  Blocks,
  BookOpen,
  Brain,
  Building2,
  ChartColumn,
  CircleUser,
  Cpu,
  KeyRound,
  LockKeyhole,
  MessagesSquare,
  Plug,
  ScrollText,
  Shield,
  Users,
  Wallet,
  Webhook,
  Wrench,
  type LucideIcon,
} from "lucide-react";
import { lazy, type ComponentType } from "react";
import { useViewer, type Permission } from "../data";
import { Account } from "./account/Account";
import { AuditLog } from "./audit/AuditLog";
import { Sessions } from "./audit/Sessions";
import { Budgets } from "./budgets/Budgets";
import { Keys } from "./keys/Keys";
import { Members } from "./members/Members";
import { Models } from "./models/Models";
import { Roles } from "./roles/Roles";
import { HostTools } from "./tools/HostTools";
import { Usage } from "./usage/Usage";
import { Webhooks } from "./webhooks/Webhooks";
import { Workspace } from "./workspace/Workspace";

const Connectors = lazy(() => import("./connectors/Connectors"));
const Integrations = lazy(() => import("./integrations/Integrations"));
const Memory = lazy(() => import("./memory/Memory"));
const Secrets = lazy(() => import("./secrets/Secrets"));
const Skills = lazy(() => import("./skills/Skills"));

type Section = [
  slug: string,
  label: string,
  Icon: LucideIcon,
  View: ComponentType,
  /** Any one of these is enough. With none, everyone is shown it. */
  ...needs: Permission[],
];

const GROUPS: Record<string, Section[]> = {
  You: [["account", "Account", CircleUser, Account]],
  Workspace: [
    ["workspace", "General", Building2, Workspace, "workspace:manage"],
    ["members", "Members", Users, Members, "members:read"],
    ["roles", "Roles", Shield, Roles, "members:read", "roles:manage"],
    ["models", "Models", Cpu, Models, "definitions:read"],
  ],
  "For agents": [
    [
      "connectors",
      "Connectors",
      Plug,
      Connectors,
      "definitions:read",
      "connectors:add",
      "connectors:manage",
    ],
    [
      "integrations",
      "Integrations",
      Blocks,
      Integrations,
      "definitions:read",
      "connectors:add",
      "connectors:manage",
    ],
    [
      "secrets",
      "Secrets",
      LockKeyhole,
      Secrets,
      "secrets:personal",
      "secrets:read",
      "secrets:write",
    ],
    ["skills", "Skills", BookOpen, Skills, "definitions:read"],
    ["memory", "Memory", Brain, Memory],
  ],
  Developers: [
    ["keys", "API keys", KeyRound, Keys, "keys:personal", "keys:workspace", "tokens:mint"],
    ["tools", "Host tools", Wrench, HostTools, "agents:manage"],
    ["webhooks", "Webhooks", Webhook, Webhooks, "agents:manage"],
  ],
  Oversight: [
    ["budgets", "Budgets", Wallet, Budgets, "budgets:manage"],
    ["usage", "Usage", ChartColumn, Usage, "usage:read"],
    ["sessions", "Sessions", MessagesSquare, Sessions, "usage:read"],
    ["audit", "Audit log", ScrollText, AuditLog, "audit"],
  ],
};

/** The groups that have something for the viewer. */
export function useSectionGroups() {
  const { can } = useViewer();
  return Object.entries(GROUPS)
    .map(([title, sections]) => ({
      title,
      sections: sections.flatMap(([slug, label, Icon, View, ...needs]) =>
        needs.length === 0 || needs.some(can)
          ? [{ path: `/settings/${slug}`, label, Icon, View }]
          : [],
      ),
    }))
    .filter(({ sections }) => sections.length > 0);
}
