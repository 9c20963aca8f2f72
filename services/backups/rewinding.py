"""Fits restored rows to a world that went on after the backup.

What was under way or due then may have been done since, and clients may have seen later events.
No server is running, so these statements need neither locks nor signals.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select, update

from infra.database import Queries, as_row
from models.base import now
from models.events import events
from models.runs import RunStatus, runs
from models.sessions import sessions
from models.thread_links import thread_posts
from models.triggers import Trigger, triggers
from models.turns import turns, workers
from services import cron

SEQ_LEAP = 1_000_000
_REASON = "It was queued when a backup was taken, and may have run before that was restored."


@dataclass(frozen=True)
class Rewound:
    turns: int
    runs: int
    schedules: int


async def rewind(tx: Queries, taken_at: datetime) -> Rewound:
    await _expire_cursors(tx, taken_at)
    await tx.run(delete(workers))
    # Slack's thread is then searched for each before it is posted.
    unsure_since = func.coalesce(thread_posts.c.unsure_since, taken_at)
    await tx.run(update(thread_posts).values(unsure_since=unsure_since))
    return Rewound(await _stop_turns(tx), await _cancel_queued_runs(tx), await _skip_overdue(tx))


async def _expire_cursors(tx: Queries, taken_at: datetime) -> None:
    """No `seq` is given out twice, so a client that is ahead reloads instead of missing events.

    The leap grows with time, to clear those of an earlier restore of the same backup too.
    """
    beyond = sessions.c.seq + SEQ_LEAP + max(0, int((now() - taken_at).total_seconds()))
    await tx.run(update(sessions).values(seq=beyond, pruned_seq=beyond))
    await tx.run(delete(events))


async def _stop_turns(tx: Queries) -> int:
    """The first server ends them, as it does any stopped turn whose owner is gone."""
    still_open = update(turns).where(turns.c.outcome.is_(None)).returning(turns.c.id)
    return len(await tx.run(still_open.values(stop_requested_at=now())))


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
