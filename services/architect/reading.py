"""What `get_agents` answers: definitions, and what setups can be built from."""

from typing import Any

from models.agents import Definition, DefinitionKind
from services import definition_lists
from services.access import Caller
from services.architect.snapshots import Snapshot
from services.context import Context
from services.errors import not_found
from services.paging import Page
from services.records.object_types import workspace_types
from services.rights import rights_by_id
from services.skills.reading import latest_versions, list_skills
from services.templates import offered_templates
from services.tools.catalog import GroupEntry, tool_catalog
from services.tools.descriptors import Group
from services.triggers import triggers_of

PAGE_SIZE = 100


async def read_definition(ctx: Context, caller: Caller, definition_id: str) -> dict[str, Any]:
    if not (found := await definition_lists.definitions_by_id(ctx, caller, [definition_id])):
        raise not_found("agent or routine")
    its_triggers = await triggers_of(ctx, caller, [definition_id])
    snapshot = await Snapshot.of(ctx.db, caller, found[0], its_triggers)
    return snapshot.heading() | {
        "canEdit": definition_id in await _editable(ctx, caller, found),
        "switchedOn": [
            each.id if each.type else "schedule" for each in its_triggers if each.enabled
        ],
        "setup": snapshot.setup(),
    }


async def list_definitions(
    ctx: Context, caller: Caller, kind: DefinitionKind, after: str | None
) -> dict[str, Any]:
    page = await definition_lists.list_definitions(ctx, caller, kind, PAGE_SIZE, after)
    found = await triggers_of(ctx, caller, [each.id for each in page.rows])
    editable = await _editable(ctx, caller, page.rows)
    listed = [
        Snapshot(each, [t for t in found if t.definition_id == each.id], ()).heading()
        | {"description": each.config.description[:200], "canEdit": each.id in editable}
        for each in page.rows
    ]
    return _paged(listed, page)


async def list_skill_choices(ctx: Context, caller: Caller, after: str | None) -> dict[str, Any]:
    page = await list_skills(ctx, caller, PAGE_SIZE, after)
    latest = await latest_versions(ctx, caller, [each.id for each in page.rows])
    about = {each.skill_id: each.description for each in latest}
    listed = [
        {"skillId": s.id, "name": s.name, "version": s.version, "description": about.get(s.id)}
        for s in page.rows
    ]
    return _paged(listed, page)


async def building_blocks(ctx: Context, caller: Caller) -> dict[str, Any]:
    groups = await tool_catalog(ctx, caller, None)
    return {
        "defaultModel": ctx.catalog.default,
        "models": ctx.catalog.offered,
        "toolGroups": [_grant(each) for each in groups if each.group.name != Group.CORE],
        "triggerTypes": [
            {"type": name.value, "description": kind.description, "settings": kind.settings_schema}
            for name, kind in ctx.trigger_kinds.items()
        ],
        "objectTypes": [
            {
                "key": each.key,
                "name": each.name,
                "attributes": {a.key: a.type.value for a in each.attributes},
            }
            for each in await workspace_types(ctx.db, caller.workspace_id)
        ],
        "templates": [
            {
                "templateId": each.id,
                "kind": each.kind.value,
                "description": each.content["description"],
            }
            for each in await offered_templates(ctx, caller, None)
        ],
    }


def _grant(entry: GroupEntry) -> dict[str, Any]:
    """A resource goes by its title, since its description or its problem may hold its address."""
    group = entry.group
    return {
        "grant": str(group.name),
        "about": group.title or group.description,
        "tools": [tool.name for tool in group.tools],
        "mayGrant": entry.grantable,
        "works": group.problem is None,
        **({"routinesOnly": True} if group.routine_only else {}),
        **({"privateOnly": True} if group.owner_id else {}),
        **({"needsGrant": str(group.beside)} if group.beside else {}),
    }


async def _editable(ctx: Context, caller: Caller, among: list[Definition]) -> set[str]:
    ids = [each.id for each in among if not each.system_key]
    return {each.id for each in await rights_by_id(ctx, caller, ids) if each.edits}


def _paged(listed: list[dict[str, Any]], page: Page[Any]) -> dict[str, Any]:
    return {"items": listed, "after": page.cursor(page.rows[-1]) if page.has_next else None}
