"""Reading a session's event log."""

from collections.abc import Iterable

from sqlalchemy import ARRAY, Integer, bindparam, func, select, true

from infra.database import Queries, Statement, as_row
from models.base import ID
from models.events import Changes, Event, EventType, events
from models.messages import Message, messages
from models.people import credentials
from models.sessions import Session, sessions
from models.turns import Turn, turns
from services.access import ANY_ID, IDS, ONE_ID, Caller, visible_sessions
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.ports import EventBatches
from services.session_lists import find_session

PAGE_EVENTS = 200

# The hub reads for all its subscribers at once, and checks their access with `heads`.
_SESSION = Statement(select(sessions).where(sessions.c.id == ONE_ID), as_row(Session))
_EVENTS = Statement(
    select(events)
    .where(
        events.c.session_id == ONE_ID,
        events.c.seq > bindparam("after", type_=Integer),
        events.c.seq <= bindparam("through", type_=Integer),
    )
    .order_by(events.c.seq),
    as_row(Event),
)
_MESSAGES = Statement(select(messages).where(messages.c.id == ANY_ID), as_row(Message))
_TURNS = Statement(select(turns).where(turns.c.id == ANY_ID), as_row(Turn))

_watching = (
    func.unnest(IDS, bindparam("members", type_=ARRAY(ID)))
    .table_valued("session_id", "member_id")
    .render_derived()
)
_head = (
    visible_sessions(_watching.c.member_id)
    .where(sessions.c.id == _watching.c.session_id)
    .with_only_columns(sessions.c.seq)
    .lateral()
)
_HEADS = Statement(
    select(_watching, _head.c.seq).join_from(_watching, _head, true()),
    lambda record: ((record["session_id"], record["member_id"]), record["seq"]),
)
_LIVE_KEYS = Statement(
    select(credentials.c.id).where(credentials.c.id == ANY_ID, credentials.c.revoked_at.is_(None)),
    lambda record: record["id"],
)

Watching = tuple[str, str | None]  # a session and a member


async def session_events(
    ctx: Context, caller: Caller, session_id: str, after_seq: int | None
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
    return ctx.follower.follow(caller, session, after_seq, announce=True)


def cursor_expired() -> Refusal:
    return Refusal(
        Code.CURSOR_EXPIRED,
        "Those events are no longer kept. Read `messages` again, and subscribe at its `afterSeq`.",
    )


async def current_session(db: Queries, session_id: str) -> Session:
    session = await db.first(_SESSION, wanted=session_id)
    if session is None or session.deleted_at:
        raise not_found("session")
    return session


async def read_log(db: Queries, session: Session, after_seq: int) -> Changes:
    """The next page of the events up to `session.seq`, with their subjects as they are now."""
    through = min(session.seq, after_seq + PAGE_EVENTS)
    found = await db.all(_EVENTS, wanted=session.id, after=after_seq, through=through)
    changes = Changes(session, found)
    message_ids = {event.subject_id for event in found if event.type == EventType.MESSAGE}
    turn_ids = {event.subject_id for event in found} - message_ids - {None}
    if message_ids:
        changes.messages = {row.id: row for row in await db.all(_MESSAGES, ids=list(message_ids))}
    if turn_ids:
        changes.turns = {row.id: row for row in await db.all(_TURNS, ids=list(turn_ids))}
    if len(changes.messages) + len(changes.turns) < len(message_ids) + len(turn_ids):
        raise not_found("session")  # it is being purged
    if len(found) < through - after_seq:
        await current_session(db, session.id)
        raise cursor_expired()
    return changes


async def heads(db: Queries, watching: Iterable[Watching]) -> dict[Watching, int]:
    """The last seq of each session, for the members who can still see it."""
    session_ids, member_ids = zip(*watching, strict=True)
    return dict(await db.all(_HEADS, ids=session_ids, members=member_ids))


async def live_key_ids(db: Queries, ids: Iterable[str]) -> set[str]:
    return set(await db.all(_LIVE_KEYS, ids=list(ids)))
