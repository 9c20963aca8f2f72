// What the Inbox page and the toasts share.

import { useMutation, usePagedQuery } from "../data";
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
};

/** What happened, in a few words. */
export function kindOf({ type, routine }: Notification): string {
  return KINDS[type] ?? routine?.name ?? "Notice";
}

export function useNotifications() {
  return usePagedQuery(InboxNotificationsDocument, {}, ({ viewer }) => viewer.inbox.notifications);
}

export function useNotificationActions() {
  const { mutate } = useMutation(InboxMarkReadDocument, REFRESH);
  const { openChat } = useChatPlace();
  return {
    markRead: ({ id }: Notification) => mutate({ id }),
    open: ({ id, readAt, session }: Notification) => {
      if (!readAt) mutate({ id });
      if (session) openChat({ sessionId: session.id });
    },
  };
}
