// What the Inbox page and the toasts share.

import { useLocation } from "wouter";
import { useMutation, usePagedQuery } from "../data";
import { pathOf } from "../definitions/kinds";
import { useChatPlace } from "../shell/chatPlace";
import {
  InboxMarkReadDocument,
  InboxNotificationsDocument,
  type InboxNotificationFragment,
} from "./inbox.generated";

export type Notification = InboxNotificationFragment;

export const REFRESH = { refresh: [InboxNotificationsDocument] };

const KINDS: Partial<Record<Notification["type"], string>> = {
  SESSION_WAITING: "Waiting for you",
  RUN_FAILED: "Run failed",
  INVITATION: "Invited you",
  MENTION: "Mentioned you",
  CONNECTION_BROKEN: "Connection broken",
};

/** What happened, in a few words. */
export function kindOf({ type, routine }: Notification): string {
  return KINDS[type] ?? routine?.name ?? "Notice";
}

/** The page that it is about, if it is about no session. */
function pageOf({ type, definitionId, routine }: Notification): string | null {
  if (type !== "CONNECTION_BROKEN") return null;
  if (!definitionId) return "/settings/connectors";
  // One of its triggers watches a channel that the bot is not in.
  return pathOf({ __typename: routine ? "Routine" : "Agent", id: definitionId }, "triggers");
}

export function opens(notification: Notification): boolean {
  return notification.session !== null || pageOf(notification) !== null;
}

export function useNotifications() {
  return usePagedQuery(InboxNotificationsDocument, {}, ({ viewer }) => viewer.inbox.notifications);
}

export function useNotificationActions() {
  const { mutate } = useMutation(InboxMarkReadDocument, REFRESH);
  const { openChat } = useChatPlace();
  const [, navigate] = useLocation();
  return {
    markRead: ({ id }: Notification) => mutate({ id }),
    open: (notification: Notification) => {
      const { id, readAt, session } = notification;
      const page = pageOf(notification);
      if (!readAt) mutate({ id });
      if (session) openChat({ sessionId: session.id });
      else if (page) navigate(page);
    },
  };
}
