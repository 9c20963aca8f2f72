"""Ending a run from outside, whether it is queued, running or waiting."""

from contextlib import suppress

from sqlalchemy import update

from models.agents import Visibility
from models.base import now
from models.runs import Run, RunStatus, runs
from models.signals import Changed, activity_topic
from services import definition_lists, definition_locks
from services.access import Caller
from services.context import Context
from services.errors import Refusal, not_found
from services.permissions import Permission
from services.rights import require_edit
from services.runs.reading import runs_by_id
from services.stopping import await_stop
from services.turns.advance import stop
from services.turns.commit import commit
from services.turns.edit import Edit


async def cancel_run(ctx: Context, caller: Caller, run_id: str) -> Run:
    """Returns once it has ended. A run that had ended already is returned as it is."""
    run = await _current(ctx, caller, run_id)
    if run.acts_for_id is None or run.acts_for_id != caller.member_id:
        caller.require(Permission.MANAGE_AGENTS)
        for definition in await definition_lists.definitions_by_id(
            ctx, caller, [run.definition_id]
        ):
            if definition.visibility == Visibility.PRIVATE:
                await require_edit(ctx.db, caller, definition)
    if run.status == RunStatus.QUEUED:
        async with ctx.db.transaction() as tx:
            await definition_locks.lock(tx, run.definition_id)
            queued = update(runs).where(runs.c.id == run_id, runs.c.status == RunStatus.QUEUED)
            await tx.run(queued.values(status=RunStatus.CANCELLED, ended_at=now()))
        ctx.bus.publish(Changed(activity_topic(run.workspace_id)))
        run = await _current(ctx, caller, run_id)
    if run.ended_at or run.session_id is None:
        return run

    def stop_if_still_its(edit: Edit) -> None:
        if edit.session.run_id == run_id:
            stop(edit)

    with suppress(Refusal):  # its session has been deleted, which cancels it too
        edit = await commit(ctx, None, run.session_id, stop_if_still_its)
        if edit.turn and edit.session.run_id == run_id:
            await await_stop(ctx, edit.session)
    return await _current(ctx, caller, run_id)


async def _current(ctx: Context, caller: Caller, run_id: str) -> Run:
    if not (found := await runs_by_id(ctx, caller, [run_id])):
        raise not_found("run")
    return found[0]
