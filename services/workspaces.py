"""Making, renaming and deleting workspaces. Only the operator makes them."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from sqlalchemy import func, insert, select, update

from infra.database import Database, Queries, Record, Statement, as_row
from models.agents import AgentStatus, definitions
from models.base import new_id, now
from models.deliveries import endpoints
from models.people import Member, MemberStatus, Role, Workspace, credentials, members, workspaces
from models.runs import RunStatus, runs
from models.triggers import triggers
from models.turns import turns
from services import keys
from services.access import WORKSPACE, Caller
from services.administering import administering, as_operator, lock_workspace
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.members import link
from services.people import add_member, checked_name
from services.permissions import Permission
from services.purging import purge
from services.turns.advance import request_stop
from services.turns.commit import commit
from services.turns.edit import Edit

CHECK_SECONDS = 2
PURGE_AFTER = timedelta(seconds=10)  # for requests and jobs that were under way to end

_DELETED = Statement(
    select(workspaces).where(workspaces.c.deleted_at.is_not(None)), as_row(Workspace)
)
_BUSY_SESSIONS = Statement(
    select(turns.c.session_id).where(turns.c.workspace_id == WORKSPACE, turns.c.outcome.is_(None)),
    lambda record: str(record["session_id"]),
)


def start(ctx: Context) -> None:
    ctx.tasks.every(CHECK_SECONDS, partial(wind_up, ctx))


async def wind_up(ctx: Context) -> None:
    """Stops the turns of deleted workspaces. Those that are at rest are purged."""

    def bury(edit: Edit) -> None:
        edit.session.deleted_at, edit.session_changed = edit.now, True
        request_stop(edit)

    for workspace in await ctx.db.all(_DELETED):
        busy = await ctx.db.all(_BUSY_SESSIONS, workspace=workspace.id)
        for session_id in busy:
            with suppress(Refusal):  # it has just been purged
                await commit(ctx, None, session_id, bury)
        if not busy and workspace.deleted_at and workspace.deleted_at + PURGE_AFTER <= now():
            await purge(ctx.db, workspace.id)


async def rename_workspace(ctx: Context, caller: Caller, name: str) -> None:
    async with administering(ctx, caller) as (tx, caller):
        caller.require(Permission.MANAGE_WORKSPACE)
        name = checked_name(name)
        ours = update(workspaces).where(workspaces.c.id == caller.workspace_id)
        await tx.run(ours.values(name=name))
        await record(tx, caller, "workspace.renamed", caller.workspace_id, name=name)


async def delete_workspace(ctx: Context, caller: Caller, confirm_name: str) -> None:
    async with administering(ctx, caller) as (tx, caller):
        caller.require(Permission.MANAGE_WORKSPACE)
        await shut_down(tx, caller.workspace_id, confirm_name, "confirmName")


async def shut_down(tx: Queries, workspace_id: str, confirm_name: str, field: str) -> None:
    """Nobody gets in after this, and nothing fires. `wind_up` does the rest."""
    if confirm_name != (await live_workspace(tx, workspace_id)).name:
        raise invalid(field, "must be the workspace's name, exactly")
    ours = update(workspaces).where(workspaces.c.id == workspace_id)
    await tx.run(ours.values(deleted_at=now()))
    removed = {"status": MemberStatus.REMOVED, "rights_version": members.c.rights_version + 1}
    for table, values in (
        (credentials, {"revoked_at": func.coalesce(credentials.c.revoked_at, now())}),
        (members, removed),
        (endpoints, {"enabled": False}),
        (definitions, {"status": AgentStatus.INACTIVE, "deleted_at": now()}),
        (triggers, {"enabled": False, "next_run_at": None}),
    ):
        await tx.run(update(table).where(table.c.workspace_id == workspace_id).values(values))
    queued = update(runs).where(
        runs.c.workspace_id == workspace_id,
        runs.c.ended_at.is_(None),  # which an index has
        runs.c.status == RunStatus.QUEUED,
    )
    await tx.run(queued.values(status=RunStatus.CANCELLED, ended_at=now()))


# The rest acts for the operator.


async def live_workspace(tx: Queries, workspace_id: str) -> Workspace:
    """Locks it."""
    workspace = await lock_workspace(tx, workspace_id)
    if workspace is None or workspace.deleted_at:
        raise not_found("workspace")
    return workspace


async def create_workspace(db: Database, name: str, owner_name: str) -> tuple[Member, str]:
    """Returns its owner, and their key."""
    workspace = Workspace(id=new_id("wsp"), name=checked_name(name))
    async with db.transaction() as tx:
        await tx.run(insert(workspaces).values(workspace.model_dump()))
        owner = await add_member(tx, workspace.id, checked_name(owner_name, "--owner"), Role.OWNER)
        _, secret = await keys.issue_recorded(tx, as_operator(workspace.id), owner, "First key")
    return owner, secret


async def every_workspace(db: Queries) -> list[Record]:
    """Each with its number of `members`."""
    count = select(func.count()).where(
        members.c.workspace_id == workspaces.c.id, members.c.status != MemberStatus.REMOVED
    )
    counted = select(workspaces, count.scalar_subquery().label("members"))
    return await db.run(counted.order_by(workspaces.c.id))


async def only_workspace(db: Database) -> str:
    """Creates the first one if there is none."""
    if sum(row["deleted_at"] is None for row in await every_workspace(db)) > 1:
        message = (
            "There are several workspaces. Name one from `antiphon workspaces list` with --in."
        )
        raise Refusal(Code.VALIDATION_FAILED, message)
    return (await keys.first_owner(db)).workspace_id


async def active_member(tx: Queries, member_id: str) -> Member:
    """Locks their workspace."""
    await live_workspace(tx, (await keys.member_by_id(tx, member_id)).workspace_id)
    member = await keys.member_by_id(tx, member_id)
    if member.status != MemberStatus.ACTIVE:
        raise Refusal(Code.INVALID_STATE, f"This member is {member.status.lower()}.")
    return member


async def link_member(db: Database, member_id: str, external_id: str) -> None:
    async with db.transaction() as tx:
        member = await active_member(tx, member_id)
        await link(tx, as_operator(member.workspace_id), member, external_id)
