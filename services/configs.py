"""Checks the content of an agent or a routine before it is saved."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from infra.database import Queries
from models.agents import Config, DefinitionKind
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, invalid, too_large
from services.model_choice import check_model
from services.tools.descriptors import GRANTABLE, ROUTINE_GRANT, ROUTINE_ONLY
from services.tools.routines import (
    MAX_ROUTINE_GRANTS,
    granted_routines,
    hidden_routines,
    routine_tools,
)
from services.tools.schemas import check_schema

_NOT_FOR = {
    DefinitionKind.AGENT: ("output_schema", "critic"),
    DefinitionKind.ROUTINE: ("requires_purpose", "appearance", "starters"),
}


async def checked_config(
    ctx: Context,
    tx: Queries,
    caller: Caller,
    kind: DefinitionKind,
    before: Mapping[str, Any],
    content: Mapping[str, Any],
) -> Config:
    """A null in `content` puts that field back to its default."""
    given = {name: value for name, value in {**before, **content}.items() if value is not None}
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise invalid(_field_at(problem["loc"]), f"is not valid: {problem['msg']}") from None
    for name in _NOT_FOR[kind]:
        if content.get(name) is not None:
            raise invalid(to_camel(name), f"is not for {kind.lower()}s")
    check_model(ctx, caller, "model", content.get("model"))
    for name in content.get("fallback_models") or ():
        check_model(ctx, caller, "fallbackModels", name)
    if config.critic and "critic" in content:
        check_model(ctx, caller, "critic.model", config.critic.model)
    if content.get("output_schema") is not None:
        config.output_schema = await check_schema("outputSchema", config.output_schema)
    _check_groups(kind, config)
    if "tool_groups" in content:
        held = granted_routines(before.get("tool_groups", ()))
        config.tool_groups += await _hidden_grants(tx, caller, held)
        await _check_routines(tx, caller, set(granted_routines(config.tool_groups)), set(held))
    config.tool_groups = sorted(set(config.tool_groups))
    return config


def _field_at(path: tuple[int | str, ...]) -> str:
    """As the API names it: a list's items, and the keys of `only_tools`, are no fields."""
    names = path[:1] if path[0] == "only_tools" else path
    return ".".join(to_camel(name) for name in names if isinstance(name, str))


async def _hidden_grants(tx: Queries, caller: Caller, held: list[str]) -> list[str]:
    """An editor is not shown these, so leaving them out does not remove them."""
    return [ROUTINE_GRANT + each for each in await hidden_routines(tx, caller, held)]


def _check_groups(kind: DefinitionKind, config: Config) -> None:
    built_in = {group for group in config.tool_groups if not group.startswith(ROUTINE_GRANT)}
    for field, groups in (("toolGroups", built_in), ("onlyTools", set(config.only_tools))):
        if unknown := groups - GRANTABLE.keys():
            message = f"There is no tool group `{min(unknown)[:64]}`. `toolCatalog` lists them."
            raise Refusal(Code.UNKNOWN_GRANT, message, field=field)
    if kind == DefinitionKind.AGENT and (misplaced := built_in & ROUTINE_ONLY):
        message = f"Only a routine can be granted `{min(misplaced)}`."
        raise Refusal(Code.ROUTINE_ONLY_GRANT, message, field="toolGroups")
    if set(config.ask_tools) & set(config.automatic_tools):
        raise invalid("askTools", "must not name a tool that is in `automaticTools`")


async def _check_routines(tx: Queries, caller: Caller, ids: set[str], held: set[str]) -> None:
    if len(ids) > MAX_ROUTINE_GRANTS:
        raise too_large("toolGroups", f"{MAX_ROUTINE_GRANTS} routines")
    usable = {tool.routine_id for tool in await routine_tools(tx, caller, list(ids - held))}
    if missing := ids - held - usable:
        message = f"There is no routine `{min(missing)[:64]}`. `toolCatalog` lists them."
        raise Refusal(Code.NOT_FOUND, message, field="toolGroups")
