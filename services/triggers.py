"""Making and changing triggers and schedules. Whoever changes one becomes its author."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import Any

import msgspec
from pydantic_core import to_jsonable_python
from sqlalchemy import bindparam, delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.agents import Definition, DefinitionKind, RunFor, Visibility
from models.agents import definitions as definition_rows
from models.base import ID, new_id, now
from models.people import Member, MemberStatus, members
from models.triggers import Schedule, Trigger, TriggerType, continuations, triggers
from services import audiences, cron, definitions
from services.access import ANY_ID, ONE_ID, Caller, editable_by_member, within_visible_definitions
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found, too_large
from services.filters import check_path
from services.permissions import Permission, permissions_of
from services.ports import TriggerKind
from services.tools.schemas import argument_problem

MAX_TRIGGERS = 20  # on one definition
MAX_SETTINGS_BYTES = 32_768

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
_AUTHOR = Statement(
    select(members, editable_by_member().label("edits"))
    .join_from(members, definition_rows, definition_rows.c.id == bindparam("definition", type_=ID))
    .where(members.c.id == ONE_ID),
    lambda record: (Member(**record), bool(record["edits"])),
)


def trigger_kinds(ctx: Context, caller: Caller) -> Mapping[TriggerType, TriggerKind]:
    caller.require(Permission.READ_DEFINITIONS)
    return ctx.trigger_kinds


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
    async with definitions.saving(ctx, caller) as tx:
        definition = await definitions.lock_editable(tx, caller, definition_id, None)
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
        definition = await definitions.lock_editable(tx, caller, definition_id, None)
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


async def check_author(
    tx: Queries, locked: Definition, trigger: Trigger, *, firing: bool = True, by: str | None = None
) -> None:
    """An author who can no longer edit gives way to the owner. If neither can, it goes off.

    So it does if the author has left, or is suspended when it fires: a suspension may be brief.
    And if it was `by` their own act, or any editor could have their words run as the owner.
    """
    author, edits = await _standing(tx, locked, trigger.author_id)
    status = author.status if author else MemberStatus.ACTIVE
    if author and trigger.schedule and locked.run_for == RunFor.AUDIENCE:
        stays = edits and Permission.ROUTINE_AUDIENCES in permissions_of(author)
    else:
        stays = edits
    if stays or (status == MemberStatus.SUSPENDED and not firing):
        return
    gives_way = status == MemberStatus.ACTIVE and not edits
    if gives_way and (await _standing(tx, locked, locked.owner_id))[1]:
        if author and author.id == by:
            trigger.enabled, trigger.next_run_at = False, None
        await _hand_to(tx, trigger, locked.owner_id)
    else:
        trigger.enabled, trigger.next_run_at = False, None
        trigger.secret_version += 1
    await store(tx, trigger)


async def check_authors(tx: Queries, locked: Definition, by: str | None = None) -> None:
    """After a change, `by` a member, to who may edit it."""
    for trigger in await triggers_in(tx, locked):
        await check_author(tx, locked, trigger, firing=False, by=by)


async def recheck_author(tx: Queries, member_id: str, by: str | None = None) -> None:
    """After a change to a member's role or status, with the workspace's row locked."""
    for definition_id in await tx.all(_AUTHORED, wanted=member_id):
        await check_authors(tx, await definitions.lock(tx, definition_id), by)


async def take_over(tx: Queries, caller: Caller, trigger: Trigger) -> None:
    if trigger.author_id != caller.member_id:
        await _hand_to(tx, trigger, caller.member_id)
        await store(tx, trigger)


def withholds_payload(caller: Caller, definition: Definition, trigger: Trigger) -> bool:
    """That of its last call is a run's input, so it is as private as that."""
    call, since = trigger.last_call, trigger.taken_over_at
    own = trigger.author_id == caller.member_id and not (call and since and call.at < since)
    return definition.visibility == Visibility.PRIVATE and not own


async def store(tx: Queries, trigger: Trigger) -> None:
    values = trigger.model_dump() | {"last_call": to_jsonable_python(trigger.last_call)}
    await tx.run(
        insert(triggers).values(values).on_conflict_do_update(index_elements=["id"], set_=values)
    )


async def remove(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(triggers).where(triggers.c.id == trigger.id))
    await end_continuations(tx, trigger)


async def _hand_to(tx: Queries, trigger: Trigger, author_id: str | None) -> None:
    trigger.author_id, trigger.taken_over_at = author_id, now()
    trigger.secret_version += 1
    await end_continuations(tx, trigger)


async def end_continuations(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(continuations).where(continuations.c.trigger_id == trigger.id))


async def _standing(
    tx: Queries, definition: Definition, member_id: str | None
) -> tuple[Member | None, bool]:
    """The member, and whether they can edit it. None is a workspace key."""
    if member_id is None:
        return None, definition.visibility == Visibility.WORKSPACE
    (found,) = await tx.all(_AUTHOR, wanted=member_id, definition=definition.id)
    return found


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
        definition = await definitions.lock_editable(tx, caller, seen[0].definition_id, None)
        if not (found := [t for t in await triggers_in(tx, definition) if t.id == trigger_id]):
            raise not_found("trigger")
        yield tx, definition, found[0]
