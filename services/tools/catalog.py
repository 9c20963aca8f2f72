"""The tools that an agent holds, or could be granted."""

from dataclasses import dataclass

from models.agents import DefinitionKind
from models.tools import ApprovalMode
from services.access import Caller
from services.context import Context
from services.definitions import definitions_by_id
from services.errors import not_found
from services.permissions import Permission
from services.tools.descriptors import (
    CORE_TOOLS,
    GRANTABLE,
    NOTIFY,
    ORCHESTRATION_TOOLS,
    ROUTINE_ONLY,
    Group,
    Tool,
    host_descriptor,
)
from services.tools.grants import Grants, general_chat
from services.tools.host import workspace_host_tools
from services.tools.routines import all_routine_tools


@dataclass(frozen=True)
class Entry:
    tool: Tool
    held: bool
    asks: bool


@dataclass(frozen=True)
class GroupEntry:
    name: str
    description: str
    held: bool
    grantable: bool
    tools: list[Entry]


async def tool_catalog(ctx: Context, caller: Caller, agent_id: str | None) -> list[GroupEntry]:
    """`agent_id` may name a routine too."""
    caller.require(Permission.READ_DEFINITIONS)
    config, ungrantable = general_chat([]), {Group.CORE}
    if agent_id is not None:
        if not (found := await definitions_by_id(ctx, caller, [agent_id])):
            raise not_found("agent")
        config = found[0].config
        if found[0].kind == DefinitionKind.AGENT:
            ungrantable |= ROUTINE_ONLY
    grants = Grants([config])
    host = map(host_descriptor, await workspace_host_tools(ctx.db, caller.workspace_id))
    built_in = [*CORE_TOOLS, *host, NOTIFY, *ORCHESTRATION_TOOLS]
    groups: list[tuple[str, str, list[Tool]]] = [
        (group, description, [tool for tool in built_in if tool.group == group])
        for group, description in {Group.CORE: "What every agent has.", **GRANTABLE}.items()
    ]
    groups += [(t.grant, t.description, [t]) for t in await all_routine_tools(ctx.db, caller)]
    return [
        GroupEntry(
            group,
            description,
            held=group == Group.CORE or group in config.tool_groups,
            grantable=group not in ungrantable and caller.may(Permission.CREATE_DEFINITIONS),
            tools=[
                Entry(tool, grants.holds(tool), grants.asks(tool, ApprovalMode.ASK))
                for tool in tools
            ],
        )
        for group, description, tools in groups
    ]
