"""Reading messages and turns. Each function is one query, however many ids it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from sqlalchemy import Integer, Select, Text, bindparam, cast, func, literal_column, select, true

from infra.database import Queries, Record, Statement, as_record, as_row
from infra.rows import as_leading_row
from models.messages import CALLS, Message, MessageRole, messages
from models.sessions import Session, sessions
from models.turns import Turn, turns
from services.access import (
    ANY_ID,
    CALLER,
    ONE_ID,
    Caller,
    visible_messages,
    visible_sessions,
    within_visible_sessions,
)
from services.context import Context
from services.paging import (
    LIMIT,
    MAX_ANSWER_CHARACTERS,
    Page,
    answer_too_large,
    read_cursor,
    rows_to_fetch,
)

T = TypeVar("T")

_END = 2**31 - 1
_PositionCursor: Any = Annotated[int, msgspec.Meta(ge=0, lt=_END)]
_read_message, _read_listed = as_row(Message), as_leading_row(Message)


def _bounded(query: Select[Any], read: Callable[[Record], T]) -> Statement[T]:
    """Postgres sends no more messages than an answer can hold, however large they are."""
    found = query.offset(literal_column("0")).subquery()  # or its calls would be read twice
    size = sum(func.octet_length(cast(found.c[name], Text)) for name in ("parts", "calls"))
    before = func.coalesce(func.sum(size).over(rows=(None, -1)), 0).label("size_before")
    counted = select(found, before, func.coalesce(size, 0).label("size")).subquery()

    def checked(record: Record) -> T:
        if record["size_before"] + record["size"] > MAX_ANSWER_CHARACTERS:
            raise answer_too_large()
        return read(record)

    return Statement(select(counted).where(counted.c.size_before <= MAX_ANSWER_CHARACTERS), checked)


_KEPT = visible_messages().where(messages.c.removed_at.is_(None))
_BY_IDS = _bounded(_KEPT.where(messages.c.id == ANY_ID), _read_message)
_OF_TURNS = _bounded(
    _KEPT.where(messages.c.turn_id == ANY_ID).order_by(messages.c.position), _read_message
)
_QUEUED = _bounded(
    _KEPT.where(messages.c.session_id == ANY_ID, messages.c.position.is_(None)).order_by(
        messages.c.seq
    ),
    _read_message,
)
_BY_CLIENT_ID = Statement(
    visible_messages().where(
        messages.c.author_id == CALLER,
        messages.c.client_message_id == bindparam("client_id", type_=Text),
    ),
    _read_message,
)
_TURNS = Statement(within_visible_sessions(turns).where(turns.c.id == ANY_ID), as_row(Turn))
_NEWEST = (
    select(messages, CALLS)
    .where(
        messages.c.session_id == sessions.c.id,
        messages.c.position < bindparam("before", type_=Integer),
        messages.c.removed_at.is_(None),
    )
    .order_by(messages.c.position.desc())
    .limit(LIMIT)
    .lateral()
)


def pages_within(readable: Select[Any]) -> Statement[Record]:
    """One statement, so that the page and the seq come from one snapshot."""
    return _bounded(
        readable.outerjoin(_NEWEST, true())
        .where(sessions.c.id == ANY_ID)
        .with_only_columns(_NEWEST, sessions.c.id.label("page_of"), sessions.c.seq.label("head")),
        as_record,
    )


_PAGES = pages_within(visible_sessions())
_LAST_CONTEXT = Statement(
    select(messages.c.context)
    .where(
        messages.c.session_id == ONE_ID,
        messages.c.position.is_not(None),
        messages.c.role == MessageRole.USER,
        ~messages.c.is_post,
        messages.c.author_id.is_(None) | (messages.c.author_id == CALLER),
    )
    .order_by(messages.c.position.desc())
    .limit(1),
    lambda record: record["context"],
)


@dataclass(frozen=True, slots=True)
class MessagePage:
    page: Page[Message]
    after_seq: int


async def messages_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Message]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def messages_of_turns(ctx: Context, caller: Caller, ids: list[str]) -> list[Message]:
    return await ctx.db.all(_OF_TURNS, ids=ids, **caller.scope)


async def queued_messages(ctx: Context, caller: Caller, session_ids: list[str]) -> list[Message]:
    return await ctx.db.all(_QUEUED, ids=session_ids, **caller.scope)


async def turns_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Turn]:
    return await ctx.db.all(_TURNS, ids=ids, **caller.scope)


async def own_message(ctx: Context, caller: Caller, client_message_id: str) -> Message | None:
    return await ctx.db.first(_BY_CLIENT_ID, client_id=client_message_id, **caller.scope)


async def latest_context(db: Queries, session: Session, member_id: str | None) -> dict[str, str]:
    """For a turn: the session's pairs, overridden by those of its person's last message read."""
    theirs = await db.first(_LAST_CONTEXT, wanted=session.id, caller=member_id)
    return session.context | (theirs or {})


async def message_pages(
    ctx: Context,
    caller: Caller,
    session_ids: list[str],
    last: int,
    before: str | None,
    pages_of: Statement[Record] = _PAGES,
) -> dict[str, MessagePage]:
    records = await ctx.db.all(
        pages_of,
        ids=session_ids,
        page_limit=rows_to_fetch("last", last),
        before=_END if before is None else read_cursor("before", before, _PositionCursor),
        **caller.scope,
    )
    found: dict[tuple[str, int], list[Message]] = {}
    for record in records:
        rows = found.setdefault((record["page_of"], record["head"]), [])
        if record["id"]:
            rows.append(_read_listed(record))
    pages = {}
    for (session_id, head), rows in found.items():
        rows.sort(key=_position)
        page = Page(rows[-last:], len(rows) > last, before is not None, _position)
        pages[session_id] = MessagePage(page, head)
    return pages


def _position(message: Message) -> int:
    assert message.position is not None
    return message.position
