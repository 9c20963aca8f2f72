"""Making and changing triggers and schedules. Whoever changes one becomes its author."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import Any

import msgspec

from infra.database import Queries, Statement, as_row
from models.agents import Definition, DefinitionKind, RunFor
from models.base import new_id
from models.triggers import Schedule, Trigger, TriggerType, triggers
from services import audiences, cron, definition_locks, definitions
from services.access import ANY_ID, Caller, within_visible_definitions
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found, too_large
from services.filters import check_path
from services.permissions import Permission
from services.ports import TriggerKind
from services.tools.schemas import argument_problem
from services.trigger_authors import check_authors, switch
from services.trigger_rows import remove, store, triggers_in

MAX_TRIGGERS = 20  # on one definition
MAX_SETTINGS_BYTES = 32_768

_VISIBLE = within_visible_definitions(triggers).order_by(triggers.c.id)
_BY_IDS = Statement(
    _VISIBLE.where(triggers.c.id == ANY_ID, triggers.c.type.is_not(None)), as_row(Trigger)
)
_OF_DEFINITIONS = Statement(_VISIBLE.where(triggers.c.definition_id == ANY_ID), as_row(Trigger))


def trigger_kinds(ctx: Context, caller: Caller) -> Mapping[TriggerType, TriggerKind]:
    caller.require(Permission.READ_DEFINITIONS)
    return ctx.trigger_kinds


async def triggers_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Trigger]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def triggers_of(ctx: Context, caller: Caller, definition_ids: list[str]) -> list[Trigger]:
    """Schedules too."""
    return await ctx.db.all(_OF_DEFINITIONS, ids=definition_ids, **caller.scope)


async def create_trigger(
    ctx: Context, caller: Caller, definition_id: str, kind: TriggerType, fields: Mapping[str, Any]
) -> Trigger:
    async with definition_locks.saving(ctx, caller) as tx:
        definition = await definition_locks.lock_editable(tx, caller, definition_id, None)
        return await add_trigger(ctx, tx, caller, definition, kind, fields)


async def add_trigger(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    locked: Definition,
    kind: TriggerType,
    fields: Mapping[str, Any],
) -> Trigger:
    """Within `saving`. `fields` may have `enabled`, `settings`, `filter` and `continuation_key`."""
    others = await triggers_in(tx, locked)
    if sum(other.type is not None for other in others) >= MAX_TRIGGERS:
        raise Refusal(Code.LIMIT_EXCEEDED, f"It has {MAX_TRIGGERS} triggers already. Delete one.")
    trigger = _new(caller, locked, kind)
    trigger.enabled = _is_on(locked, others)
    await change_trigger(ctx, tx, caller, locked, trigger, {"settings": None, **fields})
    held = locked.config.tool_groups
    may_widen = caller.may(Permission.MANAGE_AGENTS) and locked.run_for != RunFor.AUDIENCE
    if may_widen and (added := set(ctx.trigger_kinds[kind].grants(trigger)) - set(held)):
        await definitions.revise(ctx, tx, caller, locked, {"tool_groups": [*held, *added]}, None)
    return trigger


async def update_trigger(
    ctx: Context, caller: Caller, trigger_id: str, fields: Mapping[str, Any]
) -> Trigger:
    async with _editing(ctx, caller, trigger_id) as (tx, definition, trigger):
        await change_trigger(ctx, tx, caller, definition, trigger, fields)
    return trigger


async def rotate_webhook(ctx: Context, caller: Caller, trigger_id: str) -> Trigger:
    async with _editing(ctx, caller, trigger_id) as (tx, _, trigger):
        if trigger.type != TriggerType.WEBHOOK:
            raise invalid("triggerId", "must be a webhook's, since no other has an address")
        trigger.secret_version += 1
        if trigger.author_id == caller.member_id:  # an author may always replace a leaked address
            await store(tx, trigger)
        else:
            await switch(tx, caller, trigger, trigger.enabled)
    return trigger


async def delete_trigger(ctx: Context, caller: Caller, trigger_id: str) -> None:
    async with _editing(ctx, caller, trigger_id) as (tx, _, trigger):
        await remove(tx, trigger)


async def set_schedule(
    ctx: Context,
    caller: Caller,
    definition_id: str,
    schedule: Schedule | None,
    enabled: bool | None,
) -> tuple[Definition, list[str]]:
    async with ctx.db.transaction() as tx:
        definition = await definition_locks.lock_editable(tx, caller, definition_id, None)
        return definition, await put_schedule(tx, caller, definition, schedule, enabled=enabled)


async def put_schedule(
    tx: Queries,
    caller: Caller,
    locked: Definition,
    schedule: Schedule | None,
    *,
    enabled: bool | None,
) -> list[str]:
    """None removes it. Without `enabled` it stays as it is, and a new one is like a new trigger.

    Returns the grants that running for an audience has removed.
    """
    removed = await _set_run_for(
        tx, caller, locked, schedule.run_for if schedule else RunFor.AUTHOR
    )
    others = await triggers_in(tx, locked)
    trigger = next((other for other in others if other.type is None), None)
    if schedule is None:
        if trigger:
            await remove(tx, trigger)
        return removed
    schedule = cron.checked(replace(schedule, run_for=None))
    if enabled is None:
        enabled = trigger.enabled if trigger else _is_on(locked, others)
    trigger = trigger or _new(caller, locked, None)
    before = trigger.schedule or schedule
    trigger.schedule = replace(
        before, **{k: v for k, v in asdict(schedule).items() if v is not None}
    )
    if (before.cron, before.timezone) != (schedule.cron, schedule.timezone):
        trigger.next_run_at = None
    if enabled:
        audiences.check_arming(caller, locked)
    await switch(tx, caller, trigger, enabled)
    return removed


async def _set_run_for(
    tx: Queries, caller: Caller, locked: Definition, run_for: RunFor | None
) -> list[str]:
    if run_for is None or run_for == locked.run_for:
        return []
    if run_for == RunFor.AUDIENCE:
        audiences.check_setting(caller, locked)
    locked.run_for = run_for
    await definitions.store(tx, locked)
    if run_for == RunFor.AUTHOR:
        return []
    await check_authors(tx, locked)  # its other editors are editors no more
    return await definitions.strip_for_audience(tx, locked)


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
    ctx: Context,
    tx: Queries,
    caller: Caller,
    locked: Definition,
    trigger: Trigger,
    fields: Mapping[str, Any],
) -> None:
    """Switching off always works, even if what it watches has gone."""
    trigger.settings = fields.get("settings", trigger.settings)
    trigger.filter = fields.get("filter", trigger.filter)
    trigger.continuation_key = fields.get("continuation_key", trigger.continuation_key)
    enabled = trigger.enabled if fields.get("enabled") is None else fields["enabled"]
    if enabled or fields.keys() - {"enabled"}:
        await check_trigger(ctx, tx, caller, locked, trigger)
    await switch(tx, caller, trigger, enabled)


async def check_trigger(
    ctx: Context, tx: Queries, caller: Caller, locked: Definition, trigger: Trigger
) -> None:
    if trigger.type is None:
        return
    check_path("continuationKey", trigger.continuation_key)
    kind = ctx.trigger_kinds[trigger.type]
    if kind.settings_schema is None:
        if trigger.settings:
            raise invalid("settings", f"must be left out for a {trigger.type} trigger")
        trigger.settings = None
    else:
        trigger.settings = {} if trigger.settings is None else trigger.settings
        if len(msgspec.json.encode(trigger.settings)) > MAX_SETTINGS_BYTES:
            raise too_large("settings", "32 KB of JSON")
        if problem := await argument_problem(kind.settings_schema, trigger.settings):
            raise invalid("settings", f"do not fit a {trigger.type} trigger: {problem}")
    await kind.check(tx, caller, locked, trigger)


@asynccontextmanager
async def _editing(
    ctx: Context, caller: Caller, trigger_id: str
) -> AsyncIterator[tuple[Queries, Definition, Trigger]]:
    if not (seen := await triggers_by_id(ctx, caller, [trigger_id])):
        raise not_found("trigger")
    async with ctx.db.transaction() as tx:
        definition = await definition_locks.lock_editable(tx, caller, seen[0].definition_id, None)
        if not (found := [t for t in await triggers_in(tx, definition) if t.id == trigger_id]):
            raise not_found("trigger")
        yield tx, definition, found[0]
