"""Prunes old rows and purges deleted sessions. Any number of processes may run it at once."""

from datetime import timedelta

from sqlalchemy import delete, exists, func, insert, select, update

from infra.database import Database, Statement, as_record
from infra.jobs import prune_log
from models.base import now
from models.drafts import drafts
from models.events import events
from models.inbox import notifications, tombstones
from models.messages import messages
from models.people import MemberStatus, members
from models.sessions import participants, sessions
from models.tools import artifacts, tool_calls
from models.triggers import continuations
from models.turns import turns, workers
from models.waits import waits
from services.access import ONE_ID
from services.context import Context
from services.runs.starting import CONTINUES_FOR, SCHEDULE_GRACE

PURGE_SECONDS = 2
PRUNE_SECONDS = 120
SESSIONS_AT_ONCE = 500
MESSAGES_AT_ONCE = 2000
KEEP_READ_NOTIFICATIONS = timedelta(days=30)
KEEP_TOMBSTONES = timedelta(days=1)

_DELETED = Statement(
    select(sessions.c.id)
    .where(sessions.c.deleted_at.is_not(None), sessions.c.current_turn_id.is_(None))
    .order_by(sessions.c.deleted_at)  # or a plan made for a young table reads every session
    .limit(SESSIONS_AT_ONCE),
    lambda record: record["id"],
)
_some_messages = (
    select(messages.c.id).where(messages.c.session_id == ONE_ID).limit(MESSAGES_AT_ONCE)
)
_PURGE_MESSAGES = Statement(
    delete(messages).where(messages.c.id.in_(_some_messages)).returning(messages.c.id), as_record
)
_left = (
    delete(participants)
    .where(participants.c.session_id == ONE_ID)
    .returning(*participants.c[tuple(tombstones.c.keys())])
    .cte()
)
_has_an_inbox = exists().where(  # or a tombstone could outlast its workspace's purge
    members.c.id == _left.c.member_id, members.c.status != MemberStatus.REMOVED
)
_stamped = select(_left).where(_left.c.changed_at.is_not(None), _has_an_inbox)
_PURGE_THE_REST = Statement(
    delete(sessions)
    .where(sessions.c.id == ONE_ID)
    .add_cte(
        *(
            delete(table).where(table.c.session_id == ONE_ID).cte()
            for table in (events, drafts, waits, tool_calls, artifacts, turns, notifications)
        ),
        insert(tombstones).from_select(tombstones.c.keys(), _stamped).cte(),
    ),
    as_record,
)


def start(ctx: Context) -> None:
    retention_seconds = ctx.settings.event_retention_seconds
    ctx.tasks.every(PURGE_SECONDS, lambda: purge_deleted_sessions(ctx.db))
    ctx.tasks.every(min(PRUNE_SECONDS, retention_seconds), lambda: prune(ctx.db, retention_seconds))


async def purge_deleted_sessions(db: Database) -> None:
    """Usage rows stay."""
    for session_id in await db.all(_DELETED):
        while len(await db.all(_PURGE_MESSAGES, wanted=session_id)) == MESSAGES_AT_ONCE:
            pass
        await db.all(_PURGE_THE_REST, wanted=session_id)


async def prune(db: Database, retention_seconds: float) -> None:
    while await _prune_events(db, retention_seconds) == SESSIONS_AT_ONCE:
        pass
    in_flight = exists().where(
        sessions.c.id == drafts.c.session_id, sessions.c.step_seq == drafts.c.step_seq
    )
    await db.run(delete(drafts).where(~in_flight))
    await prune_log(db)
    long_read = notifications.c.read_at < now() - KEEP_READ_NOTIFICATIONS
    await db.run(delete(notifications).where(long_read))
    await db.run(delete(tombstones).where(tombstones.c.changed_at < now() - KEEP_TOMBSTONES))
    over = now() - CONTINUES_FOR - SCHEDULE_GRACE - timedelta(days=1)
    await db.run(delete(continuations).where(continuations.c.last_fired_at < over))
    await db.run(delete(workers).where(workers.c.expires_at < func.now() - timedelta(hours=1)))


async def _prune_events(db: Database, retention_seconds: float) -> int:
    """An open turn keeps its events, however long it runs."""
    of_open_turn = exists().where(
        turns.c.session_id == events.c.session_id,
        turns.c.outcome.is_(None),
        turns.c.first_seq <= events.c.seq,
    )
    old = (
        select(events.c.session_id, func.max(events.c.seq).label("through"))
        .where(events.c.emitted_at < now() - timedelta(seconds=retention_seconds), ~of_open_turn)
        .group_by(events.c.session_id)
        .limit(SESSIONS_AT_ONCE)
        .subquery()
    )
    free = (
        select(old)
        .join(sessions, sessions.c.id == old.c.session_id)
        .with_for_update(of=sessions, key_share=True, skip_locked=True)
        .cte()
    )
    marked = (
        update(sessions)
        .where(sessions.c.id == free.c.session_id)
        .values(
            pruned_seq=func.greatest(sessions.c.pruned_seq, free.c.through),
            revision=sessions.c.revision + 1,
        )
        .returning(sessions.c.id, sessions.c.pruned_seq)
        .cte()
    )
    pruned = delete(events).where(
        events.c.session_id == marked.c.id, events.c.seq <= marked.c.pruned_seq
    )
    return len(await db.run(select(marked.c.id).add_cte(pruned.cte())))
