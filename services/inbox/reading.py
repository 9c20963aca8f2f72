"""A person's counts and notifications, and marking those read."""

from dataclasses import dataclass
from typing import Annotated, Any, cast

import msgspec
from sqlalchemy import (
    ColumnElement,
    Select,
    Update,
    bindparam,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.sql.visitors import replacement_traverse

from infra.database import Queries, Statement, as_record, as_row
from models.base import ID
from models.inbox import Notification, notifications
from models.sessions import UNREAD, SessionKind, participants
from models.signals import Changed, inbox_topic
from services.access import ANY_ID, CALLER, IDS, ONE_ID, Caller, visible_notifications
from services.context import Context
from services.errors import not_found
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch

MAX_COUNT = 9999  # so that counting costs the same however much is never read
PERSON = literal_column("person.id", ID)

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^ntf_\w+$")]


@dataclass(frozen=True, slots=True)
class Inbox:
    id: str
    attention_count: int
    unread_notification_count: int


def marking_read(*which: ColumnElement[bool]) -> Update:
    return (
        update(notifications)
        .where(notifications.c.read_at.is_(None), *which)
        .values(read_at=func.now(), changed_at=func.clock_timestamp())
    )


def for_each_person(rows: Select[Any]) -> Select[Any]:
    """Makes a statement about the caller into one about `PERSON`, of a `person` around it."""

    def swap(element: Any, **_: Any) -> Any:
        return PERSON if element is CALLER else None

    return cast(Select[Any], replacement_traverse(rows, {}, swap))


def _count(rows: Select[Any], order: ColumnElement[Any]) -> ColumnElement[int]:
    """The order keeps Postgres on the index of what is unread."""
    some = rows.with_only_columns(order).order_by(order).limit(literal_column(str(MAX_COUNT)))
    return select(func.count()).select_from(some.subquery()).scalar_subquery()


_unread_chats = select(participants).where(
    participants.c.member_id == PERSON, participants.c.kind == SessionKind.CHAT, UNREAD
)
_unread = for_each_person(visible_notifications()).where(notifications.c.read_at.is_(None))
_COUNTS = Statement(
    select(
        func.unnest(IDS).table_valued("id").render_derived("person"),
        _count(_unread_chats, participants.c.last_activity_at).label("sessions"),
        _count(_unread, notifications.c.id).label("notifications"),
    ),
    as_record,
)
_BY_IDS = Statement(
    visible_notifications().where(notifications.c.id == ANY_ID), as_row(Notification)
)
_newest = visible_notifications().order_by(notifications.c.id.desc()).limit(LIMIT)
_FIRST_PAGE = Statement(_newest, as_row(Notification))
_LATER_PAGE = Statement(
    _newest.where(notifications.c.id < bindparam("after_id", type_=ID)), as_row(Notification)
)
_mine = notifications.c.member_id == CALLER
_MARK_ONE = Statement(marking_read(_mine, notifications.c.id == ONE_ID), as_record)
_MARK_ALL = Statement(marking_read(_mine), as_record)


async def inbox_of(ctx: Context, caller: Caller) -> Inbox:
    (inbox,) = (await inboxes_of(ctx.db, [caller.person().id])).values()
    return inbox


async def inboxes_of(db: Queries, member_ids: list[str]) -> dict[str, Inbox]:
    return {
        row["id"]: Inbox(
            row["id"].replace("mem_", "inb_", 1), row["sessions"], row["notifications"]
        )
        for row in await db.all(_COUNTS, ids=member_ids)
    }


async def inboxes_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Inbox]:
    own = [await inbox_of(ctx, caller)] if caller.member else []
    return [inbox for inbox in own if inbox.id in ids]


async def notifications_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Notification]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def list_notifications(
    ctx: Context, caller: Caller, first: int, after: str | None
) -> Page[Notification]:
    """Newest first."""
    rows = await ctx.db.all(
        _FIRST_PAGE if after is None else _LATER_PAGE,
        after_id=None if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", first),
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda row: row.id)


async def mark_read(ctx: Context, caller: Caller, notification_id: str) -> Notification:
    member = caller.person()
    await ctx.db.all(_MARK_ONE, wanted=notification_id, **caller.scope)
    if not (found := await notifications_by_id(ctx, caller, [notification_id])):
        raise not_found("notification")
    ctx.bus.publish(Changed(inbox_topic(member.id)))
    return found[0]


async def mark_all_read(ctx: Context, caller: Caller) -> None:
    member = caller.person()
    await ctx.db.all(_MARK_ALL, **caller.scope)
    ctx.bus.publish(Changed(inbox_topic(member.id)))
