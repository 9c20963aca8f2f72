"""The one way in which a run comes to exist, whatever fired it."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import msgspec
from pydantic_core import to_json
from sqlalchemy import ARRAY, Text, any_, bindparam, func, insert, select

from infra.database import Queries, Statement, as_record, as_row
from infra.jobs import Job, enqueue
from models.agents import Definition, DefinitionKind
from models.base import new_id, now, rows_from_json
from models.jobs import StartRuns
from models.runs import Cause, Run, RunSource, RunStatus, runs
from services import definition_locks
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, check_length, too_large
from services.permissions import Permission
from services.usage.allowances import HAS_BUDGETS, allowances_of, as_failure, exhaustion

MAX_QUEUED_RUNS = 10_000  # of one definition
MAX_DEPTH = 5  # of a chain of runs, each started by the one before
MAX_INPUT_BYTES = 256 * 1024
BACKLOG_SECONDS = 0.5  # between looks at a queue that is growing

_EARLIER = Statement(
    select(runs).where(
        runs.c.definition_id == ONE_ID,
        runs.c.dedupe_key == any_(bindparam("keys", type_=ARRAY(Text))),
        runs.c.dedupe_key.is_not(None),
    ),
    as_row(Run),
)
OPEN_RUNS = select(runs).where(runs.c.definition_id == ONE_ID, runs.c.ended_at.is_(None))
_BACKLOG = Statement(
    OPEN_RUNS.where(runs.c.status == RunStatus.QUEUED).with_only_columns(
        func.count().label("n"), HAS_BUDGETS.label("has_budgets")
    ),
    lambda record: (int(record["n"]), bool(record["has_budgets"])),
)
_INSERT = Statement(
    insert(runs).from_select(runs.c.keys(), select(rows_from_json(runs)), include_defaults=False),
    as_record,
)


def new_run(
    definition: Definition,
    source: RunSource,
    acts_for_id: str | None,
    cause: Cause | None = None,
    **more: Any,
) -> Run:
    return Run(
        id=new_id("run"),
        workspace_id=definition.workspace_id,
        definition_id=definition.id,
        definition_kind=definition.kind,
        version=definition.version,
        source=source,
        acts_for_id=acts_for_id,
        cause_run_id=cause.run_id if cause else None,
        depth=cause.depth + 1 if cause else 0,
        created_at=now(),
        **more,
    )


async def queue_runs(tx: Queries, locked: Definition, wanted: Sequence[Run]) -> list[Run | None]:
    """For each: itself, the earlier run with its `dedupe_key`, or None if the queue is full.

    A spent budget makes a schedule's run SKIPPED. For any other it raises, and nothing is stored.
    """
    by_key = await earlier_runs(tx, locked, wanted)
    ((backlog, has_budgets),) = await tx.all(
        _BACKLOG, wanted=locked.id, workspace=locked.workspace_id
    )
    if has_budgets:
        await _hold_to_budgets(tx, locked, [run for run in wanted if run.dedupe_key not in by_key])
    room = MAX_QUEUED_RUNS - backlog
    results: list[Run | None] = []
    fresh = []
    for run in wanted:
        if run.dedupe_key in by_key:
            results.append(by_key[run.dedupe_key])
        elif run.status == RunStatus.QUEUED and room <= 0:
            results.append(None)
        else:
            room -= run.status == RunStatus.QUEUED
            results.append(run)
            fresh.append(run)
            if run.dedupe_key:
                by_key[run.dedupe_key] = run
    if fresh:
        await tx.all(_INSERT, runs_json=msgspec.Raw(to_json(fresh)))
        job = start_later(locked.id, BACKLOG_SECONDS) if backlog else Job(StartRuns(locked.id))
        await enqueue(tx, [job])
    return results


async def earlier_runs(
    tx: Queries, locked: Definition, wanted: Sequence[Run]
) -> dict[str | None, Run]:
    """By their `dedupe_key`."""
    keys = [run.dedupe_key for run in wanted if run.dedupe_key]
    earlier = await tx.all(_EARLIER, wanted=locked.id, keys=keys) if keys else []
    return {run.dedupe_key: run for run in earlier}


async def _hold_to_budgets(tx: Queries, locked: Definition, new: Sequence[Run]) -> None:
    due = [run for run in new if run.status == RunStatus.QUEUED]
    binding = await allowances_of(tx, locked.workspace_id, (run.acts_for_id for run in due))
    for run in due:
        if refusal := exhaustion(binding[run.acts_for_id]):
            if run.source != RunSource.SCHEDULE:
                raise refusal
            run.status, run.ended_at = RunStatus.SKIPPED, run.created_at
            run.error = as_failure(refusal)


def start_later(definition_id: str, seconds: float) -> Job:
    """All that are asked for in one period are one job, which runs once that period is over."""
    once = f"{definition_id}:{seconds}:{int(time.time() / seconds)}"
    return Job(StartRuns(definition_id), timedelta(seconds=seconds), once)


def too_deep(cause: Cause | None) -> Refusal | None:
    if cause is None or cause.depth < MAX_DEPTH:
        return None
    message = f"{MAX_DEPTH} runs led to this one, so it cannot start another."
    return Refusal(Code.LIMIT_EXCEEDED, message)


def queue_is_full() -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, f"{MAX_QUEUED_RUNS:,} runs are queued already. Try later.")


async def run_routine(
    ctx: Context, caller: Caller, routine_id: str, input: Any, idempotency_key: str | None
) -> Run:
    """Whether it is on or off."""
    check_length("idempotencyKey", idempotency_key, 256)
    if len(msgspec.json.encode(input)) > MAX_INPUT_BYTES:
        raise too_large("input", "256 KB of JSON")
    async with ctx.db.transaction() as tx:
        routine = await definition_locks.lock_usable(tx, caller, routine_id, DefinitionKind.ROUTINE)
        caller.require(Permission.MANAGE_AGENTS)
        key = idempotency_key and f"manual:{caller.member_id}:{idempotency_key}"
        wanted = new_run(routine, RunSource.MANUAL, caller.member_id, input=input, dedupe_key=key)
        (run,) = await queue_runs(tx, routine, [wanted])
    if run is None:
        raise queue_is_full()
    if run.input != input:
        message = "This `idempotencyKey` names a run with another input. Use a new one for each."
        raise Refusal(Code.CONFLICT, message, field="idempotencyKey")
    return run
