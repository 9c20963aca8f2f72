import type { SessionRowFragment } from "../inbox/sessionRow.generated";
import { StatusDot } from "../ui";

type Props = Pick<SessionRowFragment, "phase" | "parkedOn"> & { failed?: boolean | undefined };

/** A dot for a session that works, waits or has failed, and nothing for one at rest. */
export function SessionStatus({ phase, parkedOn, failed }: Props) {
  if (parkedOn.includes("APPROVALS"))
    return <StatusDot tone="warning" label="Waits for an approval" />;
  if (phase !== "IDLE") return <StatusDot tone="success" label="Working" pulse />;
  return failed && <StatusDot tone="danger" label="Failed" />;
}
