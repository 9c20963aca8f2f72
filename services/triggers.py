"""Making and changing triggers and schedules. Whoever changes one becomes its author."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.agents import Definition, DefinitionKind
from models.base import new_id, now
from models.people import Member, members
from models.triggers import Schedule, Trigger, TriggerType, continuations, triggers
from services import cron, definitions
from services.access import ANY_ID, ONE_ID, Caller, within_visible_definitions
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.filters import check_filter, check_path
from services.permissions import Permission, permissions_of

MAX_TRIGGERS = 20  # on one definition

_VISIBLE = within_visible_definitions(triggers).order_by(triggers.c.id)
_BY_IDS = Statement(
    _VISIBLE.where(triggers.c.id == ANY_ID, triggers.c.type.is_not(None)), as_row(Trigger)
)
_OF_DEFINITIONS = Statement(_VISIBLE.where(triggers.c.definition_id == ANY_ID), as_row(Trigger))
_IN_DEFINITION = Statement(
    select(triggers).where(triggers.c.definition_id == ONE_ID).order_by(triggers.c.id),
    as_row(Trigger),
)
_AUTHORED = Statement(
    select(triggers.c.definition_id).where(triggers.c.author_id == ONE_ID).distinct(),
    lambda record: str(record["definition_id"]),
)
_MEMBER = Statement(select(members).where(members.c.id == ONE_ID), as_row(Member))


async def triggers_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Trigger]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def triggers_of(ctx: Context, caller: Caller, definition_ids: list[str]) -> list[Trigger]:
    """Schedules too."""
    return await ctx.db.all(_OF_DEFINITIONS, ids=definition_ids, **caller.scope)


async def triggers_in(tx: Queries, locked: Definition) -> list[Trigger]:
    return await tx.all(_IN_DEFINITION, wanted=locked.id)


async def create_trigger(
    ctx: Context, caller: Caller, definition_id: str, kind: TriggerType, fields: Mapping[str, Any]
) -> Trigger:
    async with ctx.db.transaction() as tx:
        definition = await definitions.lock_editable(tx, caller, definition_id, None)
        return await add_trigger(tx, caller, definition, kind, fields)


async def add_trigger(
    tx: Queries, caller: Caller, locked: Definition, kind: TriggerType, fields: Mapping[str, Any]
) -> Trigger:
    """`fields` may have `enabled`, `filter` and `continuation_key`."""
    others = await triggers_in(tx, locked)
    if sum(other.type is not None for other in others) >= MAX_TRIGGERS:
        raise Refusal(Code.LIMIT_EXCEEDED, f"It has {MAX_TRIGGERS} triggers already. Delete one.")
    trigger = _new(caller, locked, kind)
    trigger.enabled = _is_on(locked, others)
    await change_trigger(tx, caller, trigger, fields)
    return trigger


async def update_trigger(
    ctx: Context, caller: Caller, trigger_id: str, fields: Mapping[str, Any]
) -> Trigger:
    async with _editing(ctx, caller, trigger_id) as (tx, trigger):
        await change_trigger(tx, caller, trigger, fields)
    return trigger


async def rotate_webhook(ctx: Context, caller: Caller, trigger_id: str) -> Trigger:
    async with _editing(ctx, caller, trigger_id) as (tx, trigger):
        trigger.secret_version += 1
        if trigger.author_id == caller.member_id:  # an author may always replace a leaked address
            await store(tx, trigger)
        else:
            await switch(tx, caller, trigger, trigger.enabled)
    return trigger


async def delete_trigger(ctx: Context, caller: Caller, trigger_id: str) -> None:
    async with _editing(ctx, caller, trigger_id) as (tx, trigger):
        await remove(tx, trigger)


async def set_schedule(
    ctx: Context,
    caller: Caller,
    definition_id: str,
    schedule: Schedule | None,
    enabled: bool | None,
) -> Definition:
    async with ctx.db.transaction() as tx:
        definition = await definitions.lock_editable(tx, caller, definition_id, None)
        await put_schedule(tx, caller, definition, schedule, enabled=enabled)
    return definition


async def put_schedule(
    tx: Queries,
    caller: Caller,
    locked: Definition,
    schedule: Schedule | None,
    *,
    enabled: bool | None,
) -> None:
    """None removes it. Without `enabled` it stays as it is, and a new one is like a new trigger."""
    others = await triggers_in(tx, locked)
    trigger = next((other for other in others if other.type is None), None)
    if schedule is None:
        if trigger:
            await remove(tx, trigger)
        return
    schedule = cron.checked(schedule)
    if enabled is None:
        enabled = trigger.enabled if trigger else _is_on(locked, others)
    trigger = trigger or _new(caller, locked, None)
    before = trigger.schedule or schedule
    trigger.schedule = replace(
        before, **{k: v for k, v in asdict(schedule).items() if v is not None}
    )
    if (before.cron, before.timezone) != (schedule.cron, schedule.timezone):
        trigger.next_run_at = None
    await switch(tx, caller, trigger, enabled)


async def switch(tx: Queries, caller: Caller, trigger: Trigger, enabled: bool) -> None:
    """Store a trigger as the caller's. Occurrences that were missed while it was off never fire."""
    if enabled:
        caller.require(Permission.MANAGE_AGENTS)
    if trigger.author_id != caller.member_id:
        await _hand_to(tx, trigger, caller.member_id)
    trigger.enabled = enabled
    if not enabled:
        trigger.next_run_at = None
    elif trigger.schedule and trigger.next_run_at is None:
        trigger.next_run_at = cron.next_after(trigger.schedule, now())
    await store(tx, trigger)


async def check_author(tx: Queries, locked: Definition, trigger: Trigger) -> None:
    """An author who can no longer edit gives way to the owner. If neither can, it goes off."""
    if await _can_edit(tx, locked, trigger.author_id):
        return
    if await _can_edit(tx, locked, locked.owner_id):
        await _hand_to(tx, trigger, locked.owner_id)
    elif trigger.enabled:
        trigger.enabled, trigger.next_run_at = False, None
        trigger.secret_version += 1
    await store(tx, trigger)


async def recheck_author(tx: Queries, member_id: str) -> None:
    """After a change to a member's role or status, with the workspace's row locked."""
    for definition_id in await tx.all(_AUTHORED, wanted=member_id):
        locked = await definitions.lock(tx, definition_id)
        for trigger in await triggers_in(tx, locked):
            if trigger.author_id == member_id:
                await check_author(tx, locked, trigger)


async def store(tx: Queries, trigger: Trigger) -> None:
    values = trigger.model_dump() | {"last_call": to_jsonable_python(trigger.last_call)}
    await tx.run(
        insert(triggers).values(values).on_conflict_do_update(index_elements=["id"], set_=values)
    )


async def remove(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(triggers).where(triggers.c.id == trigger.id))
    await _end_continuations(tx, trigger)


async def _hand_to(tx: Queries, trigger: Trigger, author_id: str | None) -> None:
    trigger.author_id = author_id
    trigger.secret_version += 1
    await _end_continuations(tx, trigger)


async def _end_continuations(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(continuations).where(continuations.c.trigger_id == trigger.id))


async def _can_edit(tx: Queries, definition: Definition, member_id: str | None) -> bool:
    if member_id is None:  # a workspace key
        return True
    own = member_id == definition.owner_id
    needed = Permission.CREATE_DEFINITIONS if own else Permission.EDIT_ANY_DEFINITION
    return any(needed in permissions_of(row) for row in await tx.all(_MEMBER, wanted=member_id))


def _new(caller: Caller, definition: Definition, kind: TriggerType | None) -> Trigger:
    return Trigger(
        id=new_id("trg"),
        workspace_id=definition.workspace_id,
        definition_id=definition.id,
        type=kind,
        author_id=caller.member_id,
    )


def _is_on(definition: Definition, its_triggers: list[Trigger]) -> bool:
    return definition.kind == DefinitionKind.AGENT or any(each.enabled for each in its_triggers)


async def change_trigger(
    tx: Queries, caller: Caller, trigger: Trigger, fields: Mapping[str, Any]
) -> None:
    trigger.filter = fields.get("filter", trigger.filter)
    trigger.continuation_key = fields.get("continuation_key", trigger.continuation_key)
    check_path("continuationKey", trigger.continuation_key)
    if trigger.filter:
        check_filter(trigger.filter)
    enabled = fields.get("enabled")
    await switch(tx, caller, trigger, trigger.enabled if enabled is None else enabled)


@asynccontextmanager
async def _editing(
    ctx: Context, caller: Caller, trigger_id: str
) -> AsyncIterator[tuple[Queries, Trigger]]:
    if not (seen := await triggers_by_id(ctx, caller, [trigger_id])):
        raise not_found("trigger")
    async with ctx.db.transaction() as tx:
        definition = await definitions.lock_editable(tx, caller, seen[0].definition_id, None)
        if not (found := [t for t in await triggers_in(tx, definition) if t.id == trigger_id]):
            raise not_found("trigger")
        yield tx, found[0]
