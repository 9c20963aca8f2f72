// Who sees a record or a document.

import { Lock, Users } from "lucide-react";
import { useViewer } from "../data";
import { Badge, Checkbox, MenuItem } from "../ui";

export type Visibility = "PRIVATE" | "WORKSPACE";

export function PrivateBadge({ visibility }: { visibility: Visibility | null }) {
  return visibility === "PRIVATE" && <Badge tone="warning">Private</Badge>;
}

interface Props {
  value: Visibility;
  onValue: (value: Visibility) => void;
}

const other = (value: Visibility) => (value === "PRIVATE" ? "WORKSPACE" : "PRIVATE");

/** For something new. A workspace key owns nothing. */
export function PrivateCheckbox({ value, onValue }: Props) {
  return (
    useViewer().member && (
      <Checkbox
        label="Private"
        hint="Only you see it, and the agents that act for you."
        checked={value === "PRIVATE"}
        onValue={() => onValue(other(value))}
      />
    )
  );
}

/** Only its owner is offered it. */
export function VisibilityItem({
  owner,
  value,
  onValue,
}: Props & { owner: { id: string } | null }) {
  const { member } = useViewer();
  if (!owner || owner.id !== member?.id) return null;
  return (
    <MenuItem
      icon={value === "PRIVATE" ? <Users /> : <Lock />}
      onSelect={() => onValue(other(value))}
    >
      {value === "PRIVATE" ? "Share with the workspace" : "Make private"}
    </MenuItem>
  );
}
