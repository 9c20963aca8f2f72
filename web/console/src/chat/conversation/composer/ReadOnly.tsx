// Stands in for the composer where the viewer cannot write, and says why.

import type { Session } from "@antiphon/client";
import { useChatPlace } from "../../../shell/chatPlace";
import { Button, Callout, Row } from "../../../ui";
import { useConversing } from "../context";
import { useCommands } from "./commands";
import { MoreMenu } from "./MoreMenu";

export function readOnlyReason(session: Session | null, mayChat: boolean): string | undefined {
  if (session?.kind === "CHILD") return "This is a sub-agent's work. Only its parent writes here.";
  if (session?.archived) return "This conversation is archived.";
  if (session?.myRole === "VIEW") return "You can read this conversation, but not write in it.";
  return mayChat ? undefined : "Chatting needs a person's key, and a role that may chat.";
}

export function ReadOnly({ reason, parentId }: { reason: string; parentId: string | undefined }) {
  const { openChat } = useChatPlace();
  const restore = useConversing().commands.find(({ name }) => name === "restore");
  const { run, running } = useCommands();
  return (
    <Callout
      action={
        <Row>
          {parentId && (
            <Button size="sm" onClick={() => openChat({ sessionId: parentId })}>
              Open the parent
            </Button>
          )}
          {restore && (
            <Button size="sm" loading={running} onClick={() => run(restore, "")}>
              Restore
            </Button>
          )}
          <MoreMenu />
        </Row>
      }
    >
      {reason}
    </Callout>
  );
}
