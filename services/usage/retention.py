"""Deletes a workspace's quiet sessions, and what its old runs and webhook calls held."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import bindparam, case, cast, delete, exists, false, func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record
from models.base import INSTANT, now
from models.runs import runs
from models.sessions import sessions
from models.triggers import triggers
from models.usage import HOLDS_CONTENT, REMOVED, retentions
from services.access import ONE_ID, WORKSPACE, Caller
from services.audit.recording import record
from services.context import Context
from services.errors import Refusal, invalid
from services.housekeeping import purge_deleted_sessions
from services.permissions import Permission
from services.turns.commit import commit
from services.turns.edit import Edit

MAX_QUIET_DAYS = 36_500
LOOK_SECONDS = 10
BETWEEN_SWEEPS = timedelta(minutes=15)
ROWS_AT_ONCE = 100

_CUTOFF = bindparam("cutoff", type_=INSTANT)
_DAYS = Statement(
    select(retentions.c.quiet_days).where(retentions.c.workspace_id == WORKSPACE),
    lambda record: int(record["quiet_days"]),
)
_one_due = select(retentions.c.workspace_id).where(retentions.c.due_at <= func.now()).limit(1)
_CLAIM = Statement(
    update(retentions)
    .where(
        retentions.c.workspace_id
        == _one_due.with_for_update(skip_locked=True).correlate(None).scalar_subquery()
    )
    .values(due_at=func.now() + BETWEEN_SWEEPS)
    .returning(retentions.c.workspace_id),
    lambda record: str(record["workspace_id"]),
)
_QUIET = Statement(
    select(sessions.c.id)
    .where(
        sessions.c.workspace_id == WORKSPACE,
        sessions.c.id > ONE_ID,
        func.greatest(sessions.c.created_at, sessions.c.last_activity_at) < _CUTOFF,
        sessions.c.deleted_at.is_(None),
        sessions.c.parent_id.is_(None),  # a sub-agent goes with its parent, which may wait for it
    )
    .order_by(sessions.c.id)
    .limit(ROWS_AT_ONCE),
    lambda record: str(record["id"]),
)
_old_runs = (
    select(runs.c.id)
    .where(runs.c.workspace_id == WORKSPACE, runs.c.ended_at < _CUTOFF, HOLDS_CONTENT)
    .where(~exists().where(sessions.c.id == runs.c.session_id, sessions.c.deleted_at.is_(None)))
    .limit(ROWS_AT_ONCE)
    .with_for_update(key_share=True, skip_locked=True)
    .cte()
)
_only_its_code = func.json_build_object(
    "code", runs.c.error["code"], "message", REMOVED, "retryable", false()
)
_EMPTY_RUNS = Statement(
    update(runs)
    .where(runs.c.id == func.any(func.array(select(_old_runs).scalar_subquery())))
    .values(
        input=null(),
        output=null(),
        continuation=null(),
        error=case((runs.c.error.is_not(None), _only_its_code)),
    )
    .returning(runs.c.id),
    as_record,
)
_old_calls = (
    select(triggers.c.id)
    .where(triggers.c.workspace_id == WORKSPACE)
    .where(cast(triggers.c.last_call["at"].as_string(), INSTANT) < _CUTOFF)
    .with_for_update(key_share=True, skip_locked=True)
    .cte()
)
_FORGET_CALLS = Statement(
    update(triggers).where(triggers.c.id == _old_calls.c.id).values(last_call=null()), as_record
)


async def retention_days(db: Queries, workspace_id: str) -> int | None:
    return await db.first(_DAYS, workspace=workspace_id)


async def set_retention(ctx: Context, caller: Caller, quiet_days: int | None) -> None:
    """None keeps everything."""
    caller.require(Permission.MANAGE_WORKSPACE)
    if quiet_days is not None and not 1 <= quiet_days <= MAX_QUIET_DAYS:
        raise invalid("quietDays", f"must be 1 to {MAX_QUIET_DAYS:,}, or null")
    workspace_id = caller.workspace_id
    async with ctx.db.transaction() as tx:
        if quiet_days is None:
            await tx.run(delete(retentions).where(retentions.c.workspace_id == workspace_id))
            await record(tx, caller, "retention.cleared", workspace_id)
        else:
            values = {"quiet_days": quiet_days, "due_at": func.now()}
            saving = insert(retentions).values(workspace_id=workspace_id, **values)
            await tx.run(saving.on_conflict_do_update(retentions.primary_key, set_=values))
            await record(tx, caller, "retention.set", workspace_id, quietDays=str(quiet_days))


async def sweep_due(ctx: Context) -> None:
    """The claim only saves work: two sweeps of one workspace do no harm."""
    while workspace_id := await ctx.db.first(_CLAIM):
        await sweep(ctx, workspace_id)


async def sweep(ctx: Context, workspace_id: str) -> None:
    """Each batch reads the setting again, so that a change of mind stops a long sweep."""
    after = ""
    while days := await retention_days(ctx.db, workspace_id):
        cutoff = now() - timedelta(days=days)
        scope = {"workspace": workspace_id, "cutoff": cutoff}
        if quiet := await ctx.db.all(_QUIET, wanted=after, **scope):
            for session_id in quiet:
                with suppress(Refusal):  # it has been deleted and purged meanwhile
                    await commit(ctx, None, session_id, partial(_bury_if_quiet, cutoff))
            await purge_deleted_sessions(ctx.db)  # reads count on few being left to purge
            after = quiet[-1]
        else:
            after = "~"  # past every id
            if not await ctx.db.all(_EMPTY_RUNS, **scope):
                await ctx.db.all(_FORGET_CALLS, **scope)
                return


def _bury_if_quiet(cutoff: datetime, edit: Edit) -> None:
    session = edit.session
    if session.last_activity_at < cutoff and not (session.current_turn_id or session.deleted_at):
        session.deleted_at, edit.session_changed = edit.now, True
