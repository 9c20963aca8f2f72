"""Routines: the definitions that nobody chats with."""

from collections.abc import Mapping
from typing import Any

from models.agents import AgentStatus, Definition, DefinitionKind, Visibility
from models.triggers import Schedule
from services import audiences, definition_lists, definition_locks, definitions
from services.access import Caller
from services.context import Context
from services.errors import invalid
from services.trigger_authors import switch
from services.trigger_rows import end_continuations, triggers_in
from services.triggers import check_trigger, put_schedule

ROUTINE = DefinitionKind.ROUTINE
DEFAULT_TOKEN_BUDGET = 2_000_000


async def routines_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Definition]:
    found = await definition_lists.definitions_by_id(ctx, caller, ids)
    return [row for row in found if row.kind == ROUTINE]


async def create_routine(
    ctx: Context,
    caller: Caller,
    content: Mapping[str, Any],
    schedule: Schedule | None,
    visibility: Visibility | None = None,
) -> tuple[Definition, list[str]]:
    """It is off, and has only the core tools unless given more. Also returns the grants removed."""
    content = with_defaults({"token_budget": None, **content})
    async with definition_locks.saving(ctx, caller) as tx:
        routine = await definitions.create(ctx, tx, caller, ROUTINE, content, visibility=visibility)
        return routine, await put_schedule(tx, caller, routine, schedule, enabled=False)


async def update_routine(
    ctx: Context, caller: Caller, routine_id: str, content: Mapping[str, Any], expected: int | None
) -> Definition:
    async with definition_locks.saving(ctx, caller) as tx:
        routine = await definition_locks.lock_editable(tx, caller, routine_id, ROUTINE)
        await definitions.revise(ctx, tx, caller, routine, with_defaults(content), expected)
    return routine


async def set_active(ctx: Context, caller: Caller, routine_id: str, active: bool) -> Definition:
    async with ctx.db.transaction() as tx:
        routine = await definition_locks.lock_editable(tx, caller, routine_id, ROUTINE)
        its_triggers = await triggers_in(tx, routine)
        if active and not its_triggers:
            raise invalid("active", "needs something to fire: add a trigger or a schedule first")
        if active:
            audiences.check_arming(caller, routine)
        for trigger in its_triggers:
            if trigger.enabled != active:
                if active:
                    await check_trigger(ctx, tx, caller, routine, trigger)
                await switch(tx, caller, trigger, active)
    return routine


async def restore_routine(ctx: Context, caller: Caller, routine_id: str) -> Definition:
    """Deleting switched it off, and so it comes back."""
    async with definition_locks.saving(ctx, caller) as tx:
        routine = await definition_locks.lock_editable(
            tx, caller, routine_id, ROUTINE, deleted=True
        )
        if routine.deleted_at:
            for trigger in await triggers_in(tx, routine):
                await end_continuations(tx, trigger)
        routine.status, routine.deleted_at = AgentStatus.ACTIVE, None
        await definitions.store(tx, routine)
    return routine


def with_defaults(content: Mapping[str, Any]) -> dict[str, Any]:
    content = dict(content)
    if "name" in content and not (content["name"] or "").strip():
        content["name"] = "Untitled routine"
    if "token_budget" in content and content["token_budget"] is None:
        content["token_budget"] = DEFAULT_TOKEN_BUDGET
    return content
