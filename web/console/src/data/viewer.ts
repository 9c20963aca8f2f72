// Who is signed in, and what they may do.

import { createContext } from "react";
import { useProvided } from "../ui/useProvided";
import type { ConsoleViewerQuery } from "./viewer.generated";

export type Viewer = ConsoleViewerQuery["viewer"];

export type Permission =
  | "chat"
  | "members:read"
  | "members:manage"
  | "roles:manage"
  | "definitions:read"
  | "definitions:create"
  | "definitions:edit"
  | "records:read"
  | "records:write"
  | "records:history"
  | "records:manage"
  | "secrets:personal"
  | "secrets:read"
  | "secrets:write"
  | "connectors:add"
  | "connectors:manage"
  | "agents:manage"
  | "routine-audiences"
  | "keys:personal"
  | "keys:workspace"
  | "tokens:mint"
  | "budgets:manage"
  | "usage:read"
  | "workspace:manage"
  | "audit";

export const ViewerContext = createContext<Viewer | null>(null);

/** `member` is null for a workspace key. */
export function useViewer() {
  const viewer = useProvided(ViewerContext);
  return { ...viewer, can: (permission: Permission) => viewer.permissions.includes(permission) };
}
