"""Reading a session's event log."""

from typing import Any

from sqlalchemy import ARRAY, Integer, bindparam, func, select, true

from infra.database import Queries, Statement, as_row
from models.base import ID
from models.events import Changes, Event, EventType, events
from models.messages import CALLS, Message, messages
from models.sessions import Session, sessions
from models.tools import ToolCall, tool_calls
from models.turns import Turn, turns
from models.waits import Wait, waits
from services.access import ANY_ID, IDS, ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.ports import EventBatches, Shortcut
from services.session_lists import find_session

PAGE_EVENTS = 200
PAGE_BYTES = 100_000

# The hub reads for all its subscribers at once, and checks their access with `moved_heads`.
_SESSION = Statement(select(sessions).where(sessions.c.id == ONE_ID), as_row(Session))
_stored_size = func.coalesce(  # as compressed, which needs no reading
    *(
        select(func.pg_column_size(column))
        .where(column.table.c.id == events.c.subject_id)
        .scalar_subquery()
        for column in (messages.c.parts, tool_calls.c.result)
    ),
    0,
)
_EVENTS = Statement(
    select(events, _stored_size.label("size"))
    .where(
        events.c.session_id == ONE_ID,
        events.c.seq > bindparam("after", type_=Integer),
        events.c.seq <= bindparam("through", type_=Integer),
    )
    .order_by(events.c.seq),
    lambda record: (Event(**record), record["size"]),
)
_MESSAGES = Statement(select(messages, CALLS).where(messages.c.id == ANY_ID), as_row(Message))
_REMOVED = Statement(
    select(messages.c.id).where(messages.c.id == ANY_ID, messages.c.removed_at.is_not(None)),
    lambda record: str(record["id"]),
)
_TURNS = Statement(select(turns).where(turns.c.id == ANY_ID), as_row(Turn))
TOOL_CALLS = Statement(select(tool_calls).where(tool_calls.c.id == ANY_ID), as_row(ToolCall))
_WAITS = Statement(select(waits).where(waits.c.id == ANY_ID), as_row(Wait))

_watching = (
    func.unnest(IDS, bindparam("members", type_=ARRAY(ID)), bindparam("seqs", type_=ARRAY(Integer)))
    .table_valued("session_id", "member_id", "seq", with_ordinality="place")
    .render_derived()
)
_head = (
    visible_sessions(_watching.c.member_id)
    .where(sessions.c.id == _watching.c.session_id)
    .with_only_columns(sessions.c.seq)
    .lateral()
)
_HEADS = Statement(
    select(_watching.c.place, _head.c.seq)
    .outerjoin_from(_watching, _head, true())
    .where(_head.c.seq.is_(None) | (_head.c.seq > _watching.c.seq)),
    lambda record: (record["place"] - 1, record["seq"]),
)


async def session_events(
    ctx: Context,
    caller: Caller,
    session_id: str,
    after_seq: int | None,
    shortcut: Shortcut | None = None,
) -> EventBatches:
    session = await find_session(ctx, caller, session_id)
    if session is None:
        raise not_found("session")
    if after_seq is None:
        after_seq = session.seq
    if not 0 <= after_seq <= session.seq:
        raise invalid("afterSeq", f"must be 0 to {session.seq}, this session's last event")
    if after_seq < session.pruned_seq:
        raise cursor_expired()
    return ctx.follower.follow(caller, session, after_seq, announce=True, shortcut=shortcut)


def cursor_expired() -> Refusal:
    return Refusal(
        Code.CURSOR_EXPIRED,
        "Those events are no longer kept. Read `messages` again, and subscribe at its `afterSeq`.",
    )


async def current_session(db: Queries, session_id: str, *, deleted: bool = False) -> Session:
    session = await db.first(_SESSION, wanted=session_id)
    if session is None or (session.deleted_at and not deleted):
        raise not_found("session")
    return session


async def read_log(db: Queries, session: Session, after_seq: int) -> Changes:
    """The next page of the events up to `session.seq`, with their subjects as they are now."""
    through = min(session.seq, after_seq + PAGE_EVENTS)
    found = await db.all(_EVENTS, wanted=session.id, after=after_seq, through=through)
    wanted: dict[EventType, set[str | None]] = {kind: set() for kind in EventType}
    changes = Changes(session)
    for event, size in found:
        if changes.size > PAGE_BYTES:
            break
        changes.events.append(event)
        changes.size += size
        wanted[event.type].add(event.subject_id)
    changes.messages = await _subjects(db, _MESSAGES, wanted[EventType.MESSAGE])
    turn_ids = wanted[EventType.TURN_STARTED] | wanted[EventType.TURN_ENDED]
    changes.turns = await _subjects(db, _TURNS, turn_ids)
    changes.waits = await _subjects(db, _WAITS, wanted[EventType.WAIT])
    call_ids = wanted[EventType.TOOL_CALL] | {wait.call_id for wait in changes.waits.values()}
    changes.calls = await _subjects(db, TOOL_CALLS, call_ids)
    if session.rewrites and changes.calls:
        steps = [call.message_id for call in changes.calls.values()]
        changes.removed_ids = set(await db.all(_REMOVED, ids=steps))
    if len(found) < through - after_seq:
        await current_session(db, session.id)
        raise cursor_expired()
    return changes


async def _subjects(db: Queries, by_ids: Statement[Any], ids: set[str | None]) -> dict[str, Any]:
    rows = await db.all(by_ids, ids=list(ids)) if ids else []
    if len(rows) < len(ids):
        raise not_found("session")  # it is being purged
    return {row.id: row for row in rows}


async def moved_heads(
    db: Queries, session_ids: list[str], member_ids: list[str | None], seqs: list[int | None]
) -> list[tuple[int, int | None]]:
    """By place in the lists: a last seq beyond the given one, or None if the session is unseen."""
    return await db.all(_HEADS, ids=session_ids, members=member_ids, seqs=seqs)
