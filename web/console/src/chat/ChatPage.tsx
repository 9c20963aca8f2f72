// Owns /chat, /chat/new?agent=&subject= and /chat/:id.

import { PanelRight } from "lucide-react";
import { useLocation, useSearchParams } from "wouter";
import { useViewer } from "../data";
import { chatPath, useChatPlace } from "../shell/chatPlace";
import { IconButton, useIsPhone } from "../ui";
import styles from "./Chat.module.css";
import { ChatView } from "./ChatView";
import { Rail } from "./rail/Rail";
import { RailDrawer } from "./rail/RailDrawer";

export default function ChatPage() {
  const place = useChatPlace();
  const [, navigate] = useLocation();
  const [params] = useSearchParams();
  const phone = useIsPhone();
  const canDock = useViewer().can("chat") && !phone;
  const target = {
    sessionId: place.shownSessionId,
    agentId: params.get("agent") ?? undefined,
    subjectId: params.get("subject") ?? undefined,
  };
  return (
    <div className={styles.page}>
      {!phone && (
        <div className={styles.rail}>
          <Rail onOpen={place.openChat} />
        </div>
      )}
      <ChatView
        isPage
        target={target}
        onStarted={(sessionId) => navigate(chatPath({ sessionId }), { replace: true })}
        leading={phone && <RailDrawer side="left" />}
        controls={
          canDock && (
            <IconButton
              size="sm"
              label="Move to the side panel"
              icon={<PanelRight />}
              onClick={() => place.dock(target)}
            />
          )
        }
      />
    </div>
  );
}
