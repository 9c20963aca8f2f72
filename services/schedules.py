"""Fires the schedules that are due. Every process does; the definition's lock lets one through."""

from datetime import datetime

from sqlalchemy import bindparam, select

from infra.database import Queries, Statement, as_record, as_row
from models.agents import AgentStatus, Definition, RunFor, definitions
from models.base import ID, INSTANT, now
from models.people import Member
from models.runs import Run, RunSource, RunStatus, runs
from models.triggers import Trigger, triggers
from models.turns import Failure
from services import cron
from services.audiences import audience_of
from services.context import Context
from services.definitions import strip_for_audience
from services.permissions import Permission, permissions_of
from services.runs.queueing import OPEN_RUNS, new_run, queue_is_full, queue_runs
from services.trigger_authors import check_author
from services.trigger_rows import store, triggers_in

TICK_SECONDS = 1

Reason = tuple[str, str]  # why an occurrence is skipped: a code and a message
_NOT_ACTIVE = "AGENT_NOT_ACTIVE", "The agent was not active."
_OVERLAPS = "PREVIOUS_RUN_UNFINISHED", "The run of an earlier occurrence had not ended."
_MAY_NOT_CHAT = "FORBIDDEN", "Its person lacked the `chat` permission."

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
    OPEN_RUNS.where(runs.c.trigger_id == bindparam("trigger", type_=ID))
    .with_only_columns(runs.c.acts_for_id)
    .distinct(),
    lambda record: record["acts_for_id"],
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

    for_audience = definition.run_for == RunFor.AUDIENCE

    def occurrence(at: datetime, person: str | None, skipped: Reason | None) -> Run:
        run = new_run(
            definition,
            RunSource.SCHEDULE,
            person,
            trigger_id=trigger.id,
            for_audience=for_audience,
            input={"scheduledFor": at.isoformat()},
            dedupe_key=f"{trigger.id}:{at.isoformat()}" + f":{person}" * for_audience,
            continuation="schedule" if schedule.continue_conversation else None,
        )
        if skipped:
            run.status, run.ended_at = RunStatus.SKIPPED, run.created_at
            run.error = Failure(*skipped, retryable=False)
        return run

    if for_audience:  # a host tool may have stopped being a read
        await strip_for_audience(tx, definition)
    due = []
    if latest > first:
        missed = (
            f"No server was running for those from {first.isoformat()} until {latest.isoformat()}."
        )
        due.append(occurrence(first, trigger.author_id, ("OCCURRENCES_MISSED", missed)))
    people = await _people(tx, definition, trigger, overlaps=bool(schedule.allow_overlap))
    due += [occurrence(latest, person, reason) for person, reason in people.items()]
    queued = await queue_runs(tx, definition, due)
    if left_out := [run for run, stored in zip(due, queued, strict=True) if stored is None]:
        full = "QUEUE_FULL", queue_is_full().message
        await queue_runs(
            tx, definition, [occurrence(latest, r.acts_for_id, full) for r in left_out]
        )
    trigger.next_run_at = cron.next_after(schedule, instant)
    await store(tx, trigger)


async def _people(
    tx: Queries, definition: Definition, trigger: Trigger, *, overlaps: bool
) -> dict[str | None, Reason | None]:
    """Whom an occurrence is for, each with the reason to skip theirs, if there is one."""
    if definition.status != AgentStatus.ACTIVE:
        return {trigger.author_id: _NOT_ACTIVE}
    busy = set(
        [] if overlaps else await tx.all(_UNFINISHED, wanted=definition.id, trigger=trigger.id)
    )
    if definition.run_for == RunFor.AUTHOR:
        return {trigger.author_id: _OVERLAPS if busy else None}

    def reason(member: Member) -> Reason | None:
        if Permission.CHAT not in permissions_of(member):
            return _MAY_NOT_CHAT
        return _OVERLAPS if member.id in busy else None

    return {member.id: reason(member) for member in await audience_of(tx, definition)}
