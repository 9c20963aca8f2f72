"""Fields that mark things read, and choose how notifications arrive."""

from typing import Any

import strawberry

from schema.context import Info, acting
from schema.fields import Input, or_none
from schema.inbox import (
    Inbox,
    InboxPayload,
    MarkSessionReadInput,
    Notification,
    NotificationIdInput,
    NotificationPayload,
    NotificationSettings,
    NotificationSettingsPayload,
    SetNotificationEmailInput,
    SetNotificationPreferenceInput,
)
from schema.sessions import Session, SessionPayload
from services.inbox import marks, preferences, reading

NODES: dict[str, Any] = {
    "inb": (reading.inboxes_by_id, Inbox.of),
    "ntf": (reading.notifications_by_id, Notification.of),
}


@strawberry.type
class InboxMutations:
    @strawberry.mutation(description="Moves the caller's read mark forward. It reorders no list.")
    async def mark_session_read(
        self, info: Info, input: Input[MarkSessionReadInput]
    ) -> SessionPayload:
        through = or_none(input.through_position)
        row = await marks.mark_session_read(*acting(info), input.session_id, through)
        return SessionPayload(session=Session.of(row))

    @strawberry.mutation(description="Marks a notification read. A repeat changes nothing.")
    async def mark_notification_read(
        self, info: Info, input: Input[NotificationIdInput]
    ) -> NotificationPayload:
        row = await reading.mark_read(*acting(info), input.notification_id)
        inbox = await reading.inbox_of(*acting(info))
        return NotificationPayload(notification=Notification.of(row), inbox=Inbox.of(inbox))

    @strawberry.mutation(description="Marks all the caller's notifications read.")
    async def mark_all_notifications_read(self, info: Info) -> InboxPayload:
        await reading.mark_all_read(*acting(info))
        return InboxPayload(inbox=Inbox.of(await reading.inbox_of(*acting(info))))

    @strawberry.mutation(description="Chooses how the caller gets one type of notification.")
    async def set_notification_preference(
        self, info: Info, input: Input[SetNotificationPreferenceInput]
    ) -> NotificationSettingsPayload:
        await preferences.set_preference(
            *acting(info), input.type, or_none(input.in_app), or_none(input.email)
        )
        settings = await NotificationSettings.load(info)
        return NotificationSettingsPayload(notification_settings=settings)

    @strawberry.mutation(description="Sets the caller's email address. Guests can have none.")
    async def set_notification_email(
        self, info: Info, input: Input[SetNotificationEmailInput]
    ) -> NotificationSettingsPayload:
        await preferences.set_address(*acting(info), or_none(input.address))
        settings = await NotificationSettings.load(info)
        return NotificationSettingsPayload(notification_settings=settings)
