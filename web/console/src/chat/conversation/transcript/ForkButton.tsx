// Goes on in a copy of the session that ends at one message.

import { GitFork } from "lucide-react";
import { IconButton } from "../../../ui";
import { useFork } from "../actions";
import { useConversing } from "../context";

export function ForkButton({ messageId }: { messageId: string }) {
  const { session, can } = useConversing();
  const fork = useFork();
  if (!session || !can("fork")) return null;
  return (
    <IconButton
      size="sm"
      label="Fork from here"
      icon={<GitFork />}
      loading={fork.isPending}
      onClick={() => fork.mutate({ input: { sessionId: session.id, atMessageId: messageId } })}
    />
  );
}
