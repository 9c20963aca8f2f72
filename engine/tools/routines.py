"""Starts routines for a turn's person, and reads their runs."""

from dataclasses import asdict

import msgspec

from engine.tools.base import Invocation, Outcome
from models.agents import DefinitionKind
from models.events import EventType
from models.runs import Cause, RunSource, RunStatus
from services import definition_locks
from services.access import Caller
from services.context import Context
from services.errors import not_found, too_large
from services.runs.launching import launch_input
from services.runs.queueing import MAX_INPUT_BYTES, new_run, queue_is_full, queue_runs, too_deep
from services.runs.reading import runs_by_id


class RoutineTools:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def __call__(self, invocation: Invocation) -> Outcome:
        assert invocation.member is not None  # or these tools are not on offer
        caller = Caller.of(invocation.member)
        if routine_id := invocation.tool.resource_id:
            return await self._start(caller, routine_id, invocation)
        return await self._read(caller, invocation.call.arguments["runId"])

    async def _start(self, caller: Caller, routine_id: str, invocation: Invocation) -> Outcome:
        call, session, cause = invocation.call, invocation.session, Cause.of(invocation.run)
        if refusal := too_deep(cause):
            raise refusal
        brought = launch_input(call, session)
        if len(msgspec.json.encode(brought)) > MAX_INPUT_BYTES:
            raise too_large("arguments", "256 KB of JSON")
        async with self._ctx.db.transaction() as tx:
            routine = await definition_locks.lock_usable(
                tx, caller, routine_id, DefinitionKind.ROUTINE
            )
            wanted = new_run(
                routine,
                RunSource.AGENT,
                caller.member_id,
                cause,
                for_audience=bool(invocation.run and invocation.run.for_audience),
                input=brought,
                dedupe_key=f"call:{call.id}",
            )
            (run,) = await queue_runs(tx, routine, [wanted])
        if run is None:
            raise queue_is_full()
        return Outcome(
            {"runId": run.id},
            effect=lambda edit: edit.emit(EventType.RUN, call.id, {"run": run.id}),
        )

    async def _read(self, caller: Caller, run_id: str) -> Outcome:
        found = await runs_by_id(self._ctx, caller, [run_id])
        if not found or (run := found[0]).acts_for_id != caller.member_id:
            raise not_found("run")
        return Outcome(
            {
                "status": run.status.value,
                "error": run.error and asdict(run.error),
                "output": run.output if run.status == RunStatus.COMPLETED else None,
            }
        )
