"""Fits restored rows to a world that went on after the backup.

What was under way or due then may have been done since, and clients may have seen later events.
No server is running, so these statements need neither locks nor signals.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select, true, update

from infra.database import Queries, as_row
from models.base import now
from models.events import events
from models.integrations import stored_events
from models.record_triggers import pending_changes
from models.runs import RunStatus, runs
from models.sessions import sessions
from models.thread_links import thread_posts, thread_replies
from models.triggers import Trigger, triggers
from models.turns import workers
from services import cron
from services.backups.halting import halt_sessions

SEQ_LEAP = 1_000_000
_REASON = "It was queued when a backup was taken, and may have run before that was restored."


@dataclass(frozen=True)
class Rewound:
    sessions: int
    runs: int
    events: int
    schedules: int


async def rewind(tx: Queries, taken_at: datetime) -> Rewound:
    halted = await halt_sessions(tx)
    await _expire_cursors(tx, taken_at)
    await tx.run(delete(workers))
    # Slack's thread is then searched for each before it is posted.
    unsure_since = func.coalesce(thread_posts.c.unsure_since, taken_at)
    await tx.run(update(thread_posts).values(unsure_since=unsure_since))
    cancelled, dropped = await _cancel_queued_runs(tx), await _drop_unhandled(tx)
    return Rewound(halted, cancelled, dropped, await _skip_overdue(tx))


async def _expire_cursors(tx: Queries, taken_at: datetime) -> None:
    """No `seq` is given out twice, so a client that is ahead reloads instead of missing events.

    The leap grows with time, to clear those of an earlier restore of the same backup too.
    """
    beyond = sessions.c.seq + SEQ_LEAP + max(0, int((now() - taken_at).total_seconds()))
    await tx.run(update(sessions).values(seq=beyond, pruned_seq=beyond))
    await tx.run(delete(events))


async def _drop_unhandled(tx: Queries) -> int:
    """What had yet to fire a trigger or reach a session. Keys stay, so a repeat is still known."""
    event, reply = stored_events.c, thread_replies.c
    drops = (
        delete(pending_changes),
        update(stored_events).where(event.body.is_not(None)).values(body=None),
        update(thread_replies).where(reply.text.is_not(None)).values(speaker=None, text=None),
    )
    return sum([len(await tx.run(each.returning(true()))) for each in drops])


async def _cancel_queued_runs(tx: Queries) -> int:
    queued = update(runs).where(runs.c.ended_at.is_(None), runs.c.status == RunStatus.QUEUED)
    error = func.json_build_object("code", "RESTORED", "message", _REASON, "retryable", True)
    cancelled = queued.values(status=RunStatus.CANCELLED, ended_at=now(), error=error)
    return len(await tx.run(cancelled.returning(runs.c.id)))


async def _skip_overdue(tx: Queries) -> int:
    instant = now()
    overdue = await tx.run(select(triggers).where(triggers.c.next_run_at <= instant))
    for trigger in map(as_row(Trigger), overdue):
        assert trigger.schedule is not None
        this = update(triggers).where(triggers.c.id == trigger.id)
        await tx.run(this.values(next_run_at=cron.next_after(trigger.schedule, instant)))
    return len(overdue)
