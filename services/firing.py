"""Turns what has happened into a trigger's runs, by the same rules for every kind of trigger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from infra.database import Queries, Statement, as_row
from models.agents import AgentStatus, Definition, definitions
from models.runs import Cause, Run, RunSource, RunStatus
from models.triggers import Filter, Trigger, triggers
from services import filters
from services.access import ONE_ID
from services.errors import Refusal
from services.runs.queueing import earlier_runs, new_run, queue_is_full, queue_runs, too_deep
from services.trigger_authors import check_author
from services.usage.allowances import as_failure

_its_definition = select(triggers.c.definition_id).where(triggers.c.id == ONE_ID).scalar_subquery()
_LOCK = Statement(
    select(definitions).where(definitions.c.id == _its_definition).with_for_update(key_share=True),
    as_row(Definition),
)
_TRIGGER = Statement(select(triggers).where(triggers.c.id == ONE_ID), as_row(Trigger))


@dataclass(frozen=True, slots=True)
class Firing:
    input: Any  # the run's, which the filter and the continuation key read
    key: str | None = None  # another firing of the trigger with this key starts no second run
    continuation: str | None = None  # for a trigger that has no continuation key of its own
    cause: Cause | None = None  # the run that did what fired it
    private: bool = False  # then only the trigger's author sees the run's input and output


@dataclass(frozen=True, slots=True)
class Fired:
    """With neither, it was not meant to start a run."""

    run: Run | None = None
    refusal: Refusal | None = None


@dataclass(frozen=True, slots=True)
class Armed:
    """A trigger under its definition's lock, whose author has been checked."""

    definition: Definition
    trigger: Trigger

    @property
    def is_on(self) -> bool:
        return self.trigger.enabled and self.definition.status == AgentStatus.ACTIVE


async def lock_trigger(tx: Queries, trigger_id: str) -> Armed | None:
    """None if it, or its definition, has been deleted."""
    definition = await tx.first(_LOCK, wanted=trigger_id)
    trigger = await tx.first(_TRIGGER, wanted=trigger_id)
    if definition is None or definition.deleted_at or trigger is None:
        return None
    await check_author(tx, definition, trigger)
    return Armed(definition, trigger)


async def fire(
    tx: Queries,
    armed: Armed,
    firings: Sequence[Firing],
    *,
    matches: Callable[[Filter, Any], bool] = filters.matches,
    keep_refusals: bool = True,
) -> list[Fired]:
    """Queues runs in the order given, and says what became of each firing.

    A full queue, a spent budget or too long a chain is kept as a SKIPPED run. A source that can
    tell its sender to try again passes `keep_refusals=False`.
    """
    definition, filter = armed.definition, armed.trigger.filter
    wanted = {
        index: _run(armed, each)
        for index, each in enumerate(firings)
        if armed.is_on
        if not (each.cause and each.cause.definition_id == definition.id)
        if filter is None or matches(filter, each.input)
    }
    deep = {i: refusal for i in wanted if (refusal := too_deep(firings[i].cause))}
    results = {i: Fired(refusal=refusal) for i, refusal in deep.items()}
    if due := {i: run for i, run in wanted.items() if i not in deep}:
        results |= zip(due, await _queue(tx, definition, list(due.values())), strict=True)
    refused = {i: each.refusal for i, each in results.items() if each.refusal}
    if refused and keep_refusals:
        skipped = [_skipped(wanted[i], refusal) for i, refusal in refused.items()]
        await queue_runs(tx, definition, skipped)
    return [results.get(index, Fired()) for index in range(len(firings))]


async def _queue(tx: Queries, locked: Definition, wanted: Sequence[Run]) -> list[Fired]:
    try:
        queued, refusal = await queue_runs(tx, locked, wanted), queue_is_full()
    except Refusal as spent:  # a repeat still gets the first one's run
        earlier = await earlier_runs(tx, locked, wanted)
        queued, refusal = [earlier.get(run.dedupe_key) for run in wanted], spent
    return [Fired(run) if run else Fired(refusal=refusal) for run in queued]


def _skipped(run: Run, refusal: Refusal) -> Run:
    run.status, run.ended_at, run.error = RunStatus.SKIPPED, run.created_at, as_failure(refusal)
    return run


def _run(armed: Armed, firing: Firing) -> Run:
    trigger, path = armed.trigger, armed.trigger.continuation_key
    lane = filters.continuation_key(firing.input, path) if path else firing.continuation
    if lane and firing.private:  # longer than any key, so that no open run reads its session
        lane = lane.ljust(filters.MAX_KEY_CHARACTERS + 1)
    return new_run(
        armed.definition,
        RunSource.TRIGGER,
        trigger.author_id,
        firing.cause,
        trigger_id=trigger.id,
        trigger_type=trigger.type,
        for_audience=firing.private,
        input=firing.input,
        dedupe_key=firing.key and f"{trigger.id}:{firing.key}",
        continuation=lane,
    )
