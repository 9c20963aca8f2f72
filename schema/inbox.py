"""A person's inbox: its counts, notifications, preferences and changes."""

from datetime import datetime

import strawberry

from models import inbox as rows
from schema.common import Connection, Node
from schema.context import Info, acting
from schema.fields import (
    DEFAULT_PAGE_SIZE,
    After,
    First,
    described,
    optional,
    or_none,
    page_size,
)
from schema.records import Record
from schema.routines import Routine
from schema.sessions import Session
from services.inbox import following, preferences, reading
from services.records.access import records_by_id
from services.routines import routines_by_id
from services.session_lists import sessions_by_id
from services.shares import own_shares

strawberry.enum(
    rows.NotificationType,
    description="A session waits for your approval or answer, a run of yours failed, a routine "
    "called `notify`, someone invited or mentioned you, or a connector has stopped working. "
    "More types will be added.",
)
strawberry.enum(rows.NotificationPriority, description="How much a notification should stand out.")


@strawberry.type(description="Something that one person is told, once.")
class Notification(Node):
    row: strawberry.Private[rows.Notification]
    type: rows.NotificationType = described("What happened.")
    priority: rows.NotificationPriority = described("HIGH, unless a routine chose another.")
    title: str = described("The session's title, the failed routine's name, or a routine's words.")
    body: str = described("Plain text of up to 500 characters, which may be empty.")
    read_at: datetime | None = described("Null while it is unread.")
    created_at: datetime = described("When it was made.")

    @strawberry.field(description="The session to open. Deleting that deletes the notification.")
    async def session(self, info: Info) -> Session | None:
        row = await info.context.one(sessions_by_id, self.row.session_id)
        return Session.of(row) if row else None

    @strawberry.field(description="The id of the agent or routine that it comes from, if any.")
    def definition_id(self) -> strawberry.ID | None:
        return strawberry.ID(self.row.definition_id) if self.row.definition_id else None

    @strawberry.field(description="Whether to offer `leaveDefinition` for its `definitionId`.")
    async def can_leave(self, info: Info) -> bool:
        source = self.row.definition_id
        return bool(source and await info.context.many(own_shares, "definition_id", source))

    @strawberry.field(description="The routine that it comes from, while the caller can see that.")
    async def routine(self, info: Info) -> Routine | None:
        row = await info.context.one(routines_by_id, self.row.definition_id)
        return Routine.of(row) if row else None

    @strawberry.field(description="The record that `notify` named, while the caller can see it.")
    async def record(self, info: Info) -> Record | None:
        row = await info.context.one(records_by_id, self.row.record_id)
        return Record.of(row) if row else None

    @staticmethod
    def of(row: rows.Notification) -> "Notification":
        return Notification(
            row=row,
            id=strawberry.ID(row.id),
            type=row.type,
            priority=row.priority,
            title=row.title,
            body=row.body,
            read_at=row.read_at,
            created_at=row.created_at,
        )


@strawberry.type(description="What awaits one person. Nobody else can see it.")
class Inbox(Node):
    attention_count: int = described("The number of unread sessions. It stops at 9,999.")
    unread_notification_count: int = described("Those with no `readAt`. It stops at 9,999.")

    @strawberry.field(description="Newest first. One that has been read is kept for 30 days.")
    async def notifications(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Notification]:
        page = await reading.list_notifications(*acting(info), page_size(first), or_none(after))
        return Connection(page=page, present=Notification.of)

    @staticmethod
    def of(inbox: reading.Inbox) -> "Inbox":
        return Inbox(
            id=strawberry.ID(inbox.id),
            attention_count=inbox.attention_count,
            unread_notification_count=inbox.unread_notification_count,
        )


@strawberry.type(description="The first has only `inbox`, and says that the stream is live.")
class InboxChange:
    rendered: strawberry.Private[dict[object, bytes]]
    inbox: Inbox = described("The counts as they are now.")
    notification: Notification | None = described("One that is new, or has been read. Upsert it.")
    session: Session | None = described("A chat that is new or has changed. Upsert it.")
    removed_session_id: strawberry.ID | None = described(
        "A session that has been deleted, or is no longer shared. Drop it, and its notifications."
    )

    @staticmethod
    def of(change: following.Change) -> "InboxChange":
        removed = change.removed_session_id
        return InboxChange(
            rendered={},
            inbox=Inbox.of(change.inbox),
            notification=Notification.of(change.notification) if change.notification else None,
            session=Session.of(change.session) if change.session else None,
            removed_session_id=strawberry.ID(removed) if removed else None,
        )


@strawberry.type(description="How a person gets one type of notification.")
class NotificationPreference:
    type: rows.NotificationType = described("The type.")
    in_app: bool = described("Whether it appears in the inbox. On by default.")
    email: bool = described("Whether it is mailed, given an address. Off by default.")
    fixed: bool = described("If true, it can be neither muted nor mailed.")


@strawberry.type(description="How a person gets their notifications.")
class NotificationSettings:
    email_available: bool = described("False for a guest, and on a server without SMTP.")
    email_address: str | None = described("Where their email goes.")
    preferences: list[NotificationPreference] = described("One for each type.")

    @staticmethod
    async def load(info: Info) -> "NotificationSettings":
        ctx, member = info.context.services, info.context.caller.person()
        choices = await preferences.choices_of(ctx.db, member.id)
        return NotificationSettings(
            email_available=preferences.can_be_mailed(ctx, member),
            email_address=choices.address,
            preferences=[
                NotificationPreference(
                    type=kind,
                    in_app=each.in_app,
                    email=each.email,
                    fixed=kind in preferences.SENSITIVE,
                )
                for kind, each in choices.by_type.items()
            ],
        )


@strawberry.input(description="How far the caller has read a session.")
class MarkSessionReadInput:
    session_id: strawberry.ID = described("The session.")
    through_position: int | None = optional(
        "The `position` of the last message seen. Omitted, or past the end, it is all so far."
    )


@strawberry.input(description="Names a notification.")
class NotificationIdInput:
    notification_id: strawberry.ID = described("One of the caller's notifications.")


@strawberry.type(description="An inbox after a change.")
class InboxPayload:
    inbox: Inbox = described("The inbox as it is now.")


@strawberry.type(description="A notification after a change.")
class NotificationPayload(InboxPayload):
    notification: Notification = described("The notification as it is now.")


@strawberry.input(description="The caller's choice for one type. What is omitted stays.")
class SetNotificationPreferenceInput:
    type: rows.NotificationType = described("The type.")
    in_app: bool | None = optional("False keeps later ones out of the inbox.")
    email: bool | None = optional("True mails later ones to the caller's address.")


@strawberry.input(description="Where the caller's notifications are mailed.")
class SetNotificationEmailInput:
    address: str | None = optional(
        "One plain address. Null or omitted removes it. At most 254 characters."
    )


@strawberry.type(description="A person's settings after a change.")
class NotificationSettingsPayload:
    notification_settings: NotificationSettings = described("The settings as they are now.")
