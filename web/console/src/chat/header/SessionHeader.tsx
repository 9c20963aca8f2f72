// The part of the header that belongs to one session.

import { CornerLeftUp } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useChatPlace } from "../../shell/chatPlace";
import { Badge, IconButton } from "../../ui";
import { useRights, type Details } from "../details";
import { titleOf } from "../titles";
import styles from "./Header.module.css";
import { People } from "./People";
import { RenameDialog } from "./RenameDialog";
import { SessionMenu } from "./SessionMenu";
import { Settings } from "./Settings";
import { Subject } from "./Subject";
import { usePresence } from "./usePresence";

const SharingDialog = lazy(() => import("../sharing/SharingDialog"));

export function SessionHeader({ session }: { session: Details }) {
  const [dialog, setDialog] = useState<"rename" | "share">();
  const { edits } = useRights(session);
  const { openChat } = useChatPlace();
  const present = usePresence(session);
  const origin = session.parent ?? session.forkedFrom;
  const rename = () => setDialog("rename");
  const share = () => setDialog("share");
  const close = () => setDialog(undefined);
  return (
    <>
      {origin && (
        <IconButton
          size="sm"
          label={`${session.parent ? "Sub-agent" : "Fork"} of ${titleOf(origin)}`}
          icon={<CornerLeftUp />}
          onClick={() => openChat({ sessionId: origin.id })}
        />
      )}
      <h1 className={styles.title}>
        {edits ? (
          <button type="button" title="Rename" onClick={rename}>
            {titleOf(session)}
          </button>
        ) : (
          titleOf(session)
        )}
      </h1>
      <div className={styles.settings}>
        {session.archived && <Badge>Archived</Badge>}
        {session.kind === "RUN" && <Badge>Run</Badge>}
        <Settings session={session} />
        <Subject session={session} />
        {session.participantCount > 1 && (
          <People present={present} count={session.participantCount} onOpen={share} />
        )}
      </div>
      <SessionMenu session={session} onRename={rename} onShare={share} />
      {dialog === "rename" && <RenameDialog session={session} onClose={close} />}
      <Suspense>
        {dialog === "share" && (
          <SharingDialog session={session} present={present} onClose={close} />
        )}
      </Suspense>
    </>
  );
}
