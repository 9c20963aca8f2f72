import {
  AtSign,
  Bell,
  Check,
  CheckCheck,
  CircleAlert,
  Hand,
  Inbox,
  LogOut,
  Unplug,
  UserPlus,
} from "lucide-react";
import type { ReactNode } from "react";
import { useMutation } from "../data";
import { RecordLink } from "../records/RecordLink";
import {
  Badge,
  Button,
  Empty,
  IconButton,
  Loaded,
  LoadMore,
  Page,
  RelativeTime,
  Row,
  StatusDot,
  Text,
  useConfirm,
} from "../ui";
import { InboxLeaveDocument, InboxMarkAllReadDocument } from "./inbox.generated";
import styles from "./InboxPage.module.css";
import { useInbox } from "./live";
import {
  kindOf,
  opens,
  REFRESH,
  useNotificationActions,
  useNotifications,
  type Notification,
} from "./notifications";

const ICONS: Partial<Record<Notification["type"], ReactNode>> = {
  SESSION_WAITING: <Hand />,
  RUN_FAILED: <CircleAlert />,
  INVITATION: <UserPlus />,
  MENTION: <AtSign />,
  CONNECTION_BROKEN: <Unplug />,
};

export default function InboxPage() {
  const query = useNotifications();
  const { unreadNotificationCount } = useInbox();
  const markAll = useMutation(InboxMarkAllReadDocument, REFRESH);
  const actions = unreadNotificationCount > 0 && (
    <Button icon={<CheckCheck />} loading={markAll.isPending} onClick={() => markAll.mutate({})}>
      Mark all read
    </Button>
  );
  return (
    <Page
      title="Inbox"
      description="What needs you, and what your routines report."
      width="narrow"
      actions={actions}
    >
      <Loaded query={query}>
        {(notifications) =>
          notifications.length === 0 ? (
            <Empty icon={<Inbox />} title="You are all caught up">
              Approvals, invitations, mentions and failed runs will show up here.
            </Empty>
          ) : (
            <ul aria-label="Notifications" className={styles.list}>
              {notifications.map((each) => (
                <Item key={each.id} notification={each} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <LoadMore query={query} />
    </Page>
  );
}

function Item({ notification }: { notification: Notification }) {
  const { type, title, body, priority, readAt, createdAt, definitionId, canLeave } = notification;
  const { open, markRead } = useNotificationActions();
  return (
    <li className={styles.item} data-type={type} data-unread={!readAt}>
      <span className={styles.icon}>{ICONS[type] ?? <Bell />}</span>
      <div className={styles.words}>
        <Row wrap>
          {opens(notification) ? (
            <button type="button" className={styles.title} onClick={() => open(notification)}>
              {title}
            </button>
          ) : (
            <span className={styles.title}>{title}</span>
          )}
          {priority === "URGENT" && <Badge tone="danger">Urgent</Badge>}
          {!readAt && <StatusDot tone="accent" label="Unread" />}
        </Row>
        {body && <p className={styles.body}>{body}</p>}
        {notification.record && (
          <div className={styles.record}>
            <RecordLink record={notification.record} />
          </div>
        )}
        <Text muted small>
          {kindOf(notification)} · <RelativeTime value={createdAt} />
        </Text>
      </div>
      {canLeave && definitionId && <Leave id={definitionId} name={notification.routine?.name} />}
      {!readAt && (
        <IconButton
          size="sm"
          label="Mark read"
          icon={<Check />}
          onClick={() => markRead(notification)}
        />
      )}
    </li>
  );
}

function Leave({ id, name = "this routine or agent" }: { id: string; name?: string }) {
  const leave = useMutation(InboxLeaveDocument, { success: `You left ${name}` });
  const confirm = useConfirm();
  async function ask() {
    const description = "It will no longer be shared with you, run for you or notify you.";
    if (await confirm({ title: `Leave ${name}?`, description, action: "Leave", danger: true }))
      leave.mutate({ id });
  }
  return (
    <IconButton
      size="sm"
      label={`Leave ${name}`}
      icon={<LogOut />}
      loading={leave.isPending}
      onClick={() => void ask()}
    />
  );
}
