"""Locks an agent or a routine for a change, and checks that the caller may make it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from sqlalchemy import select

from infra.database import Queries, Statement, as_row
from models.agents import Definition, DefinitionKind, definitions
from models.people import workspaces
from models.signals import Changed, activity_topic
from services import rights
from services.access import ONE_ID, Caller, visible_definitions
from services.context import Context
from services.errors import Code, Refusal, not_found

_LOCK = Statement(
    select(definitions).where(definitions.c.id == ONE_ID).with_for_update(key_share=True),
    as_row(Definition),
)
_LOCK_VISIBLE = Statement(
    visible_definitions(deleted=True)
    .where(definitions.c.id == ONE_ID)
    .with_for_update(key_share=True),
    as_row(Definition),
)


@asynccontextmanager
async def saving(ctx: Context, caller: Caller) -> AsyncIterator[Queries]:
    try:
        async with ctx.db.transaction() as tx:
            # One at a time, or changing two routines that hold each other could deadlock.
            ours = select(workspaces.c.id).where(workspaces.c.id == caller.workspace_id)
            await tx.run(ours.with_for_update(key_share=True))
            yield tx
    except asyncpg.UniqueViolationError as error:
        if getattr(error, "constraint_name", None) != "definitions_agent_name":
            raise
        message = "Another of the workspace's agents has this name. Choose a different one."
        raise Refusal(Code.CONFLICT, message, field="name") from None
    ctx.bus.publish(Changed(activity_topic(caller.workspace_id)))


async def lock(tx: Queries, definition_id: str) -> Definition:
    """For the server itself. This lock also covers the definition's triggers and queued runs."""
    (definition,) = await tx.all(_LOCK, wanted=definition_id)
    return definition


async def lock_visible(
    tx: Queries,
    caller: Caller,
    definition_id: str,
    kind: DefinitionKind | None,
    *,
    deleted: bool = False,
) -> Definition:
    found = await tx.first(_LOCK_VISIBLE, wanted=definition_id, **caller.scope)
    if found is None or kind not in (None, found.kind) or (found.deleted_at and not deleted):
        raise not_found(kind.lower() if kind else "agent or routine")
    return found


async def lock_usable(
    tx: Queries, caller: Caller, definition_id: str, kind: DefinitionKind
) -> Definition:
    found = await lock_visible(tx, caller, definition_id, kind)
    await rights.require_use(tx, caller, found)
    return found


async def lock_editable(
    tx: Queries,
    caller: Caller,
    definition_id: str,
    kind: DefinitionKind | None,
    *,
    deleted: bool = False,
) -> Definition:
    found = await lock_visible(tx, caller, definition_id, kind, deleted=deleted)
    rights.require_mutable(found)
    await rights.require_edit(tx, caller, found)
    return found


async def lock_for_upkeep(tx: Queries, caller: Caller, definition_id: str) -> Definition:
    """To change its memory or its variables, which a system one's editors may too."""
    found = await lock_visible(tx, caller, definition_id, None)
    await rights.require_edit(tx, caller, found)
    return found
