"""The tools that an agent holds, or could be granted."""

from dataclasses import dataclass

from models.tools import ApprovalMode
from services.access import Caller, Permission
from services.agents import agents_by_id
from services.context import Context
from services.errors import not_found
from services.tools.descriptors import CORE_TOOLS, GRANTABLE, Group, Tool, host_descriptor
from services.tools.grants import Grants, general_chat
from services.tools.host import workspace_host_tools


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
    caller.require(Permission.READ_DEFINITIONS)
    config = general_chat([])
    if agent_id is not None:
        if not (found := await agents_by_id(ctx, caller, [agent_id])):
            raise not_found("agent")
        config = found[0].config
    grants = Grants([config])
    tools = [
        *CORE_TOOLS,
        *map(host_descriptor, await workspace_host_tools(ctx.db, caller.workspace_id)),
    ]
    return [
        GroupEntry(
            group,
            description,
            held=group == Group.CORE or group in config.tool_groups,
            grantable=group in GRANTABLE and caller.may(Permission.CREATE_DEFINITIONS),
            tools=[
                Entry(tool, grants.holds(tool), grants.asks(tool, ApprovalMode.ASK))
                for tool in tools
                if tool.group == group
            ],
        )
        for group, description in {Group.CORE: "What every agent has.", **GRANTABLE}.items()
    ]
