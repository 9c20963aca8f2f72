"""Follows a person's inbox, by reading again what changed lately."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, literal_column, null, select, union_all

from infra.database import DatabaseUnavailable, Statement
from models.base import INSTANT
from models.inbox import Notification, notifications, tombstones
from models.sessions import Session, participants
from models.signals import inbox_topic
from services.access import CALLER, Caller
from services.context import Context
from services.inbox.reading import Inbox, inbox_of, notifications_by_id
from services.session_lists import sessions_by_id

OVERLAP = timedelta(seconds=15)  # a row is stamped before its transaction commits
ROWS_AT_ONCE = 200

_since = func.coalesce(bindparam("since", type_=INSTANT), func.now()) - OVERLAP
# With one bound only, Postgres expects a third of all rows, and reads the whole table.
_ever = literal_column("'infinity'", INSTANT)
_STAMPS = Statement(
    union_all(
        *(
            select(key.label("id"), key.table.c.changed_at).where(
                key.table.c.member_id == CALLER, key.table.c.changed_at.between(_since, _ever)
            )
            for key in (participants.c.session_id, tombstones.c.session_id, notifications.c.id)
        ),
        select(null(), func.now()),
    ),
    lambda record: (record["id"], record["changed_at"]),
)


@dataclass(frozen=True, slots=True)
class Change:
    inbox: Inbox
    notification: Notification | None = None
    session: Session | None = None
    removed_session_id: str | None = None


async def follow_inbox(ctx: Context, caller: Caller) -> AsyncGenerator[list[Change], None]:
    """Stamps are read before their rows, so whatever changes in between is sent once more."""
    async with aclosing(ctx.ringer.rings(caller, inbox_topic(caller.person().id))) as rings:
        await anext(rings)
        read_at, sent = await _stamps(ctx, caller, None)
        yield [Change(await inbox_of(ctx, caller))]
        async for _ in rings:
            with suppress(DatabaseUnavailable):  # the next ring starts from the same place
                instant, stamps = await _stamps(ctx, caller, read_at)
                ids = [key for key, stamp in stamps.items() if sent.get(key) != stamp]
                ids.sort(key=stamps.__getitem__)
                for start in range(0, len(ids), ROWS_AT_ONCE):
                    yield await _changes(ctx, caller, ids[start : start + ROWS_AT_ONCE])
                read_at, sent = instant, stamps


async def _stamps(
    ctx: Context, caller: Caller, since: datetime | None
) -> tuple[datetime, dict[str, datetime]]:
    """The database's time, and when each session and notification last changed."""
    stamps = dict(await ctx.db.all(_STAMPS, since=since, **caller.scope))
    return stamps.pop(None), stamps


async def _changes(ctx: Context, caller: Caller, ids: list[str]) -> list[Change]:
    sessions = {row.id: row for row in await sessions_by_id(ctx, caller, ids)}
    notices = {row.id: row for row in await notifications_by_id(ctx, caller, ids)}
    inbox = await inbox_of(ctx, caller)
    changes = []
    for key in ids:
        if key in sessions or key in notices:
            changes.append(Change(inbox, notices.get(key), sessions.get(key)))
        elif key.startswith("ses_"):
            changes.append(Change(inbox, removed_session_id=key))
    return changes
