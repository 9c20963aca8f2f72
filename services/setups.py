"""Writes a definition, its schedule and its triggers together, and switches nothing on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from infra.database import Queries
from models.agents import AgentStatus, Definition, DefinitionKind, Visibility
from models.triggers import Schedule, TriggerType
from services import definition_locks, definitions
from services.access import Caller
from services.context import Context
from services.errors import invalid, not_found, too_large
from services.routines import with_defaults
from services.shares import change_visibility
from services.templates import offered_templates
from services.trigger_rows import remove, triggers_in
from services.triggers import MAX_TRIGGERS, add_trigger, change_trigger, put_schedule


@dataclass(frozen=True, slots=True)
class WantedTrigger:
    id: str | None  # None for a new one
    type: TriggerType | None
    fields: Mapping[str, Any] = field(default_factory=dict)  # never `enabled`


@dataclass(frozen=True, slots=True)
class WantedSetup:
    definition_id: str | None
    template_id: str | None
    kind: DefinitionKind | None
    expected_version: int | None
    content: Mapping[str, Any]
    sets_schedule: bool
    schedule: Schedule | None
    triggers: Sequence[WantedTrigger] | None  # all that it is to have; None leaves them alone
    visibility: Visibility | None = None


async def apply_setup(
    ctx: Context, caller: Caller, wanted: WantedSetup
) -> tuple[Definition, list[str]]:
    """Also returns the grants that running for an audience has removed."""
    wanted = await over_template(ctx, caller, wanted)
    async with definition_locks.saving(ctx, caller) as tx:
        return await write_setup(ctx, tx, caller, wanted)


async def write_setup(
    ctx: Context, tx: Queries, caller: Caller, wanted: WantedSetup
) -> tuple[Definition, list[str]]:
    """Within `saving`, and after `over_template`."""
    removed = []
    definition = await _write_definition(ctx, tx, caller, wanted)
    if wanted.sets_schedule:
        on = any(each.schedule and each.enabled for each in await triggers_in(tx, definition))
        removed = await put_schedule(tx, caller, definition, wanted.schedule, enabled=on)
    if wanted.triggers is not None:
        await _write_triggers(ctx, tx, caller, definition, wanted.triggers)
    return definition, removed


async def over_template(ctx: Context, caller: Caller, wanted: WantedSetup) -> WantedSetup:
    if wanted.template_id is None:
        return wanted
    if wanted.definition_id is not None:
        raise invalid("templateId", "makes a new definition, so leave out `definitionId`")
    offered = await offered_templates(ctx, caller, wanted.kind)
    if (template := next((t for t in offered if t.id == wanted.template_id), None)) is None:
        raise not_found("template")
    wanted = replace(wanted, kind=template.kind, content={**template.content, **wanted.content})
    if template.cron and not wanted.sets_schedule:
        wanted = replace(wanted, sets_schedule=True, schedule=Schedule(template.cron, "UTC"))
    if wanted.triggers is None:
        wanted = replace(wanted, triggers=[WantedTrigger(None, kind) for kind in template.triggers])
    return wanted


async def _write_definition(
    ctx: Context, tx: Queries, caller: Caller, wanted: WantedSetup
) -> Definition:
    kind, content = wanted.kind, wanted.content
    if wanted.definition_id is not None:
        found = await definition_locks.lock_editable(tx, caller, wanted.definition_id, kind)
        if found.kind == DefinitionKind.ROUTINE:
            content = with_defaults(content)
        # It is private for as long as it holds a personal grant.
        if wanted.visibility == Visibility.PRIVATE != found.visibility:
            await change_visibility(ctx, tx, caller, found, wanted.visibility)
        await definitions.revise(ctx, tx, caller, found, content, wanted.expected_version)
        if wanted.visibility == Visibility.WORKSPACE != found.visibility:
            await change_visibility(ctx, tx, caller, found, wanted.visibility)
        return found
    if kind is None:
        raise invalid("kind", "is needed, unless there is a `definitionId` or a `templateId`")
    if kind == DefinitionKind.AGENT:
        status = AgentStatus.DRAFT
    else:
        content = with_defaults({"name": None, "token_budget": None, **content})
        status = AgentStatus.ACTIVE
    return await definitions.create(ctx, tx, caller, kind, content, status, wanted.visibility)


async def _write_triggers(
    ctx: Context, tx: Queries, caller: Caller, locked: Definition, wanted: Sequence[WantedTrigger]
) -> None:
    if len(wanted) > MAX_TRIGGERS:
        raise too_large("triggers", f"{MAX_TRIGGERS} triggers")
    existing = {each.id: each for each in await triggers_in(tx, locked) if each.type}
    for trigger_id in existing.keys() - {each.id for each in wanted}:
        await remove(tx, existing[trigger_id])
    for each in wanted:
        if each.id is None:
            if each.type is None:
                raise invalid("triggers", "needs a `type` or a `triggerId` in each item")
            await add_trigger(ctx, tx, caller, locked, each.type, {**each.fields, "enabled": False})
        elif each.id not in existing:
            raise not_found("trigger")
        elif each.type not in (None, existing[each.id].type):
            raise invalid("triggers", "cannot change a trigger's `type`")
        elif each.fields:  # one that is only kept keeps its author, and so its address
            await change_trigger(ctx, tx, caller, locked, existing[each.id], each.fields)
