"""Checks the content of an agent or a routine before it is saved."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from models.agents import Config, DefinitionKind
from services.access import Caller
from services.context import Context
from services.errors import invalid
from services.model_choice import check_model
from services.tools.schemas import check_schema

_NOT_FOR = {
    DefinitionKind.AGENT: ("output_schema", "critic"),
    DefinitionKind.ROUTINE: ("requires_purpose", "appearance", "starters"),
}


async def checked_config(
    ctx: Context,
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
    if set(config.ask_tools) & set(config.automatic_tools):
        raise invalid("askTools", "must not name a tool that is in `automaticTools`")
    config.tool_groups = sorted(set(config.tool_groups))
    return config


def _field_at(path: tuple[int | str, ...]) -> str:
    """As the API names it: a list's items, and the keys of `only_tools`, are no fields."""
    names = path[:1] if path[0] == "only_tools" else path
    return ".".join(to_camel(name) for name in names if isinstance(name, str))
