"""Fires the schedules that are due. Every process does; the definition's lock lets one through."""

from datetime import datetime

from sqlalchemy import bindparam, select

from infra.database import Queries, Statement, as_record, as_row
from models.agents import AgentStatus, Definition, definitions
from models.base import ID, INSTANT, now
from models.runs import Run, RunSource, RunStatus, runs
from models.triggers import Trigger, triggers
from models.turns import Failure
from services import cron
from services.context import Context
from services.runs.queueing import OPEN_RUNS, new_run, queue_is_full, queue_runs
from services.triggers import check_author, store, triggers_in

TICK_SECONDS = 1

_ONE_DUE = Statement(
    select(definitions)
    .join(triggers)
    .where(triggers.c.next_run_at <= bindparam("now", type_=INSTANT))
    .order_by(triggers.c.next_run_at)
    .limit(1)
    .with_for_update(of=definitions, key_share=True, skip_locked=True),
    as_row(Definition),
)
_ANY_DUE = Statement(
    select(triggers.c.id).where(triggers.c.next_run_at <= bindparam("now", type_=INSTANT)).limit(1),
    as_record,
)
_UNFINISHED = Statement(
    OPEN_RUNS.where(runs.c.trigger_id == bindparam("trigger", type_=ID)).limit(1), as_record
)


async def fire_due(ctx: Context) -> None:
    while await ctx.db.first(_ANY_DUE, now=(instant := now())):
        async with ctx.db.transaction() as tx:
            if (definition := await tx.first(_ONE_DUE, now=instant)) is None:
                return
            for trigger in await triggers_in(tx, definition):  # as it is now that we have the lock
                if trigger.next_run_at and trigger.next_run_at <= instant:
                    await _fire(tx, definition, trigger, instant)


async def _fire(tx: Queries, definition: Definition, trigger: Trigger, instant: datetime) -> None:
    """After an outage only the latest occurrence runs, and one skipped run records the rest."""
    await check_author(tx, definition, trigger)
    if not trigger.enabled:
        return
    schedule, first = trigger.schedule, trigger.next_run_at
    assert schedule is not None and first is not None
    latest = cron.latest_due(schedule, first, instant)

    def occurrence(at: datetime, skipped: tuple[str, str] | None = None) -> Run:
        run = new_run(
            definition,
            RunSource.SCHEDULE,
            trigger.author_id,
            trigger_id=trigger.id,
            input={"scheduledFor": at.isoformat()},
            dedupe_key=f"{trigger.id}:{at.isoformat()}",
            continuation="schedule" if schedule.continue_conversation else None,
        )
        if skipped:
            run.status, run.ended_at = RunStatus.SKIPPED, run.created_at
            run.error = Failure(*skipped, retryable=False)
        return run

    due, reason = [], None
    if latest > first:
        missed = (
            f"No server was running for those from {first.isoformat()} until {latest.isoformat()}."
        )
        due.append(occurrence(first, ("OCCURRENCES_MISSED", missed)))
    unfinished = await tx.all(_UNFINISHED, wanted=definition.id, trigger=trigger.id)
    if definition.status != AgentStatus.ACTIVE:
        reason = "AGENT_NOT_ACTIVE", "The agent was not active."
    elif unfinished and not schedule.allow_overlap:
        reason = "PREVIOUS_RUN_UNFINISHED", "The run of an earlier occurrence had not ended."
    if (await queue_runs(tx, definition, [*due, occurrence(latest, reason)]))[-1] is None:
        await queue_runs(
            tx, definition, [occurrence(latest, ("QUEUE_FULL", queue_is_full().message))]
        )
    trigger.next_run_at = cron.next_after(schedule, instant)
    await store(tx, trigger)
