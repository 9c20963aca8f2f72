"""Who has access to an agent or a routine: its visibility, and its shares."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import bindparam, delete, func, select, true, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.agents import AccessLevel, Definition, RunFor, Share, Visibility, shares
from models.agents import definitions as definition_rows
from models.base import ID, now
from models.people import MemberStatus, members, workspaces
from models.runs import RunStatus, runs
from services import definition_locks, definitions, rights
from services.access import (
    ANY_ID,
    CALLER,
    ONE_ID,
    WORKSPACE,
    Caller,
    editable_by_caller,
    shareable_by_caller,
    usable_by,
    visible_definitions,
)
from services.context import Context
from services.errors import Code, Refusal, invalid, too_large
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.tools.granting import check_may_be_opened
from services.trigger_authors import check_authors, take_over
from services.trigger_rows import end_continuations, triggers_in

MAX_SHARES = 2000  # of one definition, since an occurrence for all of them is one transaction
MAX_AT_ONCE = 500

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^mem_\w+$")]
_HERE = members.c.status != MemberStatus.REMOVED
_current = select(shares).join(members, members.c.id == shares.c.member_id).where(_HERE)
_COUNT = Statement(
    _current.where(shares.c.definition_id == ONE_ID).with_only_columns(func.count().label("n")),
    lambda record: int(record["n"]),
)
_MEMBER_IDS = Statement(
    select(members.c.id).where(members.c.workspace_id == WORKSPACE, members.c.id == ANY_ID, _HERE),
    lambda record: str(record["id"]),
)
_OWN = Statement(
    select(shares).where(shares.c.definition_id == ANY_ID, shares.c.member_id == CALLER),
    as_row(Share),
)
_seen = (
    visible_definitions()
    .where(definition_rows.c.id == ANY_ID)
    .with_only_columns(
        definition_rows.c.id, (editable_by_caller() | shareable_by_caller()).label("sees_all")
    )
    .subquery()
)
_page = (
    _current.where(
        shares.c.definition_id == _seen.c.id,
        shares.c.member_id > bindparam("after", type_=ID),
        _seen.c.sees_all | (shares.c.member_id == CALLER),
    )
    .order_by(shares.c.member_id)
    .limit(LIMIT)
    .lateral()
)
_PAGES = Statement(
    select(_page).select_from(_seen.join(_page, true())).order_by(_page.c.member_id), as_row(Share)
)


async def share_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[Share]]:
    """Those who cannot edit a definition see only their own share."""
    past = "" if after is None else read_cursor("after", after, _Cursor)
    limit = rows_to_fetch("first", first)
    rows = await ctx.db.all(_PAGES, ids=ids, after=past, page_limit=limit, **caller.scope)
    found = ((row.definition_id, row) for row in rows)
    return forward_pages(ids, found, first, after, lambda row: row.member_id)


async def own_shares(ctx: Context, caller: Caller, definition_ids: list[str]) -> list[Share]:
    return await ctx.db.all(_OWN, ids=definition_ids, **caller.scope)


async def set_visibility(
    ctx: Context, caller: Caller, definition_id: str, visibility: Visibility
) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        locked = await definition_locks.lock_visible(tx, caller, definition_id, None)
        await change_visibility(ctx, tx, caller, locked, visibility)
    return locked


async def change_visibility(
    ctx: Context, tx: Queries, caller: Caller, locked: Definition, visibility: Visibility
) -> None:
    await _as_owner(tx, caller, locked)
    if visibility == locked.visibility:
        return
    private = visibility == Visibility.PRIVATE
    if not private:
        await check_may_be_opened(ctx, tx, locked, "visibility")
    locked.visibility, locked.run_for = visibility, RunFor.AUTHOR
    await definitions.store(tx, locked)
    if private:
        whose_default = update(workspaces).where(
            workspaces.c.id == locked.workspace_id, workspaces.c.default_agent_id == locked.id
        )
        await tx.run(whose_default.values(default_agent_id=None))
    else:  # or they would come back unasked, were it made private again
        await tx.run(delete(shares).where(shares.c.definition_id == locked.id))
    for trigger in await triggers_in(tx, locked):
        await end_continuations(tx, trigger)  # or what was said for some would reach others
        if trigger.enabled if trigger.schedule else private:
            await take_over(tx, caller, trigger)
    await _enforce(tx, caller, locked)


async def share(
    ctx: Context, caller: Caller, definition_id: str, member_ids: list[str], level: AccessLevel
) -> Definition:
    """Gives access, or changes the level of those who have it."""
    if len(member_ids) > MAX_AT_ONCE:
        raise too_large("memberIds", f"{MAX_AT_ONCE} members")
    if not (wanted := set(member_ids)):
        raise invalid("memberIds", "must name at least one member")
    async with definition_locks.saving(ctx, caller) as tx:
        locked = await definition_locks.lock_visible(tx, caller, definition_id, None)
        await _as_owner(tx, caller, locked)
        if locked.visibility != Visibility.PRIVATE:
            message = "The whole workspace has it. Make it PRIVATE with `setVisibility` first."
            raise Refusal(Code.INVALID_STATE, message)
        if level == AccessLevel.EDIT:
            await check_may_be_opened(ctx, tx, locked, "level")
        if locked.owner_id in wanted:
            raise invalid("memberIds", "must not name the owner, who has all access")
        if missing := wanted - set(await tx.all(_MEMBER_IDS, ids=list(wanted), **caller.scope)):
            message = f"There is no member `{min(missing)[:64]}`. Check the id."
            raise Refusal(Code.NOT_FOUND, message, field="memberIds")
        same = {
            "definition_id": locked.id,
            "workspace_id": locked.workspace_id,
            "level": level,
            "created_at": now(),
        }
        rows = insert(shares).values([same | {"member_id": each} for each in wanted])
        await tx.run(rows.on_conflict_do_update(shares.primary_key, set_={"level": level}))
        if (await tx.first(_COUNT, wanted=locked.id) or 0) > MAX_SHARES:
            message = f"It can be shared with {MAX_SHARES:,} members. Withdraw some shares first."
            raise Refusal(Code.LIMIT_EXCEEDED, message, field="memberIds")
        await _enforce(tx, caller, locked)
    return locked


async def unshare(ctx: Context, caller: Caller, definition_id: str, member_id: str) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        locked = await definition_locks.lock_visible(tx, caller, definition_id, None)
        await _as_owner(tx, caller, locked)
        await _withdraw(tx, caller, locked, member_id)
    return locked


async def leave(ctx: Context, caller: Caller, definition_id: str) -> None:
    """It asks only for a share, so a guest can leave a routine that they cannot see."""
    member = caller.person()
    async with definition_locks.saving(ctx, caller) as tx:
        if not await tx.all(_OWN, ids=[definition_id], **caller.scope):
            await definition_locks.lock_visible(tx, caller, definition_id, None)
            message = "You have no share in it to give up: it is your own, or the workspace's."
            raise Refusal(Code.INVALID_STATE, message)
        await _withdraw(tx, caller, await definition_locks.lock(tx, definition_id), member.id)


async def _as_owner(tx: Queries, caller: Caller, locked: Definition) -> None:
    """An editor who stands in for a missing owner becomes the owner."""
    await rights.require_sharing(tx, caller, locked)
    if locked.owner_id != caller.member_id:
        locked.owner_id, locked.run_for = caller.member_id, RunFor.AUTHOR
        await definitions.store(tx, locked)
        await _withdraw(tx, caller, locked, caller.person().id)


async def _withdraw(tx: Queries, caller: Caller, locked: Definition, member_id: str) -> None:
    theirs = (shares.c.definition_id == locked.id) & (shares.c.member_id == member_id)
    await tx.run(delete(shares).where(theirs))
    await _enforce(tx, caller, locked)


async def _enforce(tx: Queries, by: Caller, locked: Definition) -> None:
    """Those who have lost access lose their triggers, and their runs that are still queued."""
    await check_authors(tx, locked, by.member_id)
    lost = update(runs).where(
        runs.c.definition_id == locked.id,
        runs.c.ended_at.is_(None),
        runs.c.status == RunStatus.QUEUED,
        definition_rows.c.id == locked.id,
        ~usable_by(runs.c.acts_for_id),
    )
    await tx.run(lost.values(status=RunStatus.CANCELLED, ended_at=now()))
