// Nobody grants more than they hold. The server enforces that; this only hides what it would refuse.

import { useViewer } from "../../data";
import type { SettingsRolesQuery } from "./roles.generated";

export type RoleTable = SettingsRolesQuery["roles"];

export function useMayGrant() {
  const { permissions, can } = useViewer();
  return (name: string) => permissions.includes(name) || (name === "audit" && can("roles:manage"));
}

/** The roles that the viewer may give, and whose holders they may change. */
export function useGivableRoles({ builtIn, custom }: RoleTable) {
  const { member, can } = useViewer();
  const mayGrant = useMayGrant();
  const builtIns = builtIn.filter(({ role, permissions }) =>
    member ? permissions.every(mayGrant) : ["GUEST", "VIEWER", "MEMBER"].includes(role),
  );
  const customs = custom.filter(({ permissions }) => permissions.every(mayGrant));
  return {
    builtIn: builtIns.map(({ role }) => role),
    custom: can("roles:manage") ? customs : [],
    covers: (holder: { role: string; customRole: { id: string } | null }) =>
      builtIns.some(({ role }) => role === holder.role) ||
      customs.some(({ id }) => id === holder.customRole?.id),
  };
}

export type GivableRoles = ReturnType<typeof useGivableRoles>;
