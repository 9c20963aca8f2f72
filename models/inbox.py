"""Notifications, how each person wants them, and what is left of a deleted session."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Index, Text, text

from models.base import ID, INSTANT, Row, column, table_of

WAITING_KEY = "waiting:"  # with the id of a step's message, the `dedupe_key` of its waits


class NotificationType(StrEnum):
    SESSION_WAITING = "SESSION_WAITING"
    RUN_FAILED = "RUN_FAILED"
    ROUTINE_NOTICE = "ROUTINE_NOTICE"
    INVITATION = "INVITATION"
    MENTION = "MENTION"
    CONNECTION_BROKEN = "CONNECTION_BROKEN"


class NotificationPriority(StrEnum):
    NORMAL = "NORMAL"
    HIGH = "HIGH"
    URGENT = "URGENT"


class Notification(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    member_id: str = column(ID)
    dedupe_key: str = column(Text)
    type: NotificationType = column(Text)
    priority: NotificationPriority = column(Text)
    title: str = column(Text)
    body: str = column(Text)
    session_id: str | None = column(ID, None)
    definition_id: str | None = column(ID, None)
    record_id: str | None = column(ID, None)
    in_app: bool  # a muted one is kept too, as read, so that it is mailed only once
    created_at: datetime = column(INSTANT)
    changed_at: datetime = column(INSTANT)  # by the database's clock
    read_at: datetime | None = column(INSTANT, None)
    mailed_at: datetime | None = column(INSTANT, None)


class Preference(Row):
    member_id: str = column(ID, primary_key=True, foreign_key="members.id")
    type: NotificationType = column(Text, primary_key=True)
    in_app: bool = True
    email: bool = False


class Tombstone(Row):
    """Stands in for a purged participant, until every live inbox has seen the removal."""

    member_id: str = column(ID, primary_key=True)
    changed_at: datetime = column(INSTANT, primary_key=True)
    session_id: str = column(ID, primary_key=True)


notifications = table_of(
    Notification,
    "notifications",
    Index("notifications_once", "member_id", "dedupe_key", unique=True),
    Index("notifications_listed", "member_id", "id", postgresql_where=text("in_app")),
    Index("notifications_unread", "member_id", "id", postgresql_where=text("read_at IS NULL")),
    Index("notifications_read", "read_at", postgresql_where=text("read_at IS NOT NULL")),
    Index("notifications_by_change", "member_id", "changed_at"),
    Index("notifications_by_session", "session_id"),
)
preferences = table_of(Preference, "notification_preferences")
tombstones = table_of(Tombstone, "tombstones")
