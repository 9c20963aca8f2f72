"""Stores each notification once, and marks those read that no longer wait."""

import msgspec
from pydantic_core import to_json
from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record
from infra.jobs import Job, enqueue
from models.agents import definitions
from models.base import new_id, now, rows_from_json
from models.inbox import (
    WAITING_KEY,
    Notification,
    NotificationType,
    notifications,
)
from models.jobs import MailNotification, Notify, ReadSettled
from models.sessions import sessions
from models.signals import Changed, inbox_topic
from models.waits import WaitKind, WaitState, waits
from services.access import ONE_ID, visible_sessions
from services.context import Context
from services.inbox.preferences import choices_of
from services.inbox.reading import marking_read

# Held until the notification is stored, so that a purge or a removal cannot miss it.
_HOLD_SESSION = Statement(
    select(sessions.c.id).where(sessions.c.id == ONE_ID).with_for_update(read=True), as_record
)
_MAY_OPEN = Statement(
    visible_sessions().where(sessions.c.id == ONE_ID).with_only_columns(sessions.c.id), as_record
)
_NAME = Statement(
    select(definitions.c.name).where(definitions.c.id == ONE_ID), lambda record: str(record["name"])
)
_given = rows_from_json(notifications, many=False)
_stamped = [func.clock_timestamp() if c.name == "changed_at" else c for c in _given.c]
_INSERT = Statement(
    insert(notifications)
    .from_select(notifications.c.keys(), select(*_stamped), include_defaults=False)
    .on_conflict_do_nothing()
    .returning(notifications.c.id),
    as_record,
)
_awaited = exists().where(
    waits.c.read_at.is_(None),
    waits.c.state == WaitState.OPEN,
    (waits.c.kind == WaitKind.APPROVAL)
    | (waits.c.kind == WaitKind.QUESTIONS)
    | (waits.c.kind == WaitKind.SETUP),
    func.concat(WAITING_KEY, waits.c.message_id) == notifications.c.dedupe_key,
)
_READ_SETTLED = Statement(
    marking_read(
        notifications.c.session_id == ONE_ID,
        notifications.c.type == NotificationType.SESSION_WAITING,
        ~_awaited.where(waits.c.session_id == ONE_ID),
        ~_awaited.where(waits.c.parent_id == ONE_ID),
    ).returning(notifications.c.member_id),
    lambda record: str(record["member_id"]),
)


async def name_of(db: Queries, definition_id: str | None) -> str | None:
    return await db.first(_NAME, wanted=definition_id)


async def notify(ctx: Context, job: Notify) -> None:
    kind = NotificationType(job.type)
    choices = await choices_of(ctx.db, job.member_id)
    in_app, instant = choices.by_type[kind].in_app, now()
    row = Notification(
        **msgspec.structs.asdict(job),
        id=new_id("ntf"),
        in_app=in_app,
        created_at=instant,
        changed_at=instant,
        read_at=None if in_app else instant,
    )
    if kind == NotificationType.RUN_FAILED:  # its session may have been renamed
        row.title = await name_of(ctx.db, job.definition_id) or job.title
    async with ctx.db.transaction() as tx:
        if job.session_id:
            await tx.all(_HOLD_SESSION, wanted=job.session_id)
            if not await tx.first(_MAY_OPEN, wanted=job.session_id, caller=job.member_id):
                return
        is_new = await tx.first(_INSERT, notifications_json=msgspec.Raw(to_json(row)))
        if is_new and choices.address_for(kind):
            await enqueue(tx, [Job(MailNotification(row.id))])
        if kind == NotificationType.SESSION_WAITING:  # the answer may have come first
            await tx.all(_READ_SETTLED, wanted=job.session_id)
    ctx.bus.publish(Changed(inbox_topic(job.member_id)))


async def read_settled(ctx: Context, job: ReadSettled) -> None:
    for member_id in set(await ctx.db.all(_READ_SETTLED, wanted=job.session_id)):
        ctx.bus.publish(Changed(inbox_topic(member_id)))
