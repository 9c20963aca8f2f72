"""The tools that an agent holds, or could be granted."""

from dataclasses import dataclass

from models.agents import Definition
from models.tools import ApprovalMode
from services.access import Caller
from services.context import Context
from services.definition_lists import definitions_by_id
from services.errors import not_found
from services.permissions import Permission
from services.tools.built_in import CORE_TOOLS
from services.tools.descriptors import Grantable, Group, Tool
from services.tools.granting import why_not
from services.tools.grants import Grants, general_chat, may_grant
from services.tools.routines import all_routine_tools


@dataclass(frozen=True)
class Entry:
    tool: Tool
    held: bool
    asks: bool


@dataclass(frozen=True)
class GroupEntry:
    group: Grantable
    held: bool
    why_not_grantable: str | None
    tools: list[Entry]

    @property
    def grantable(self) -> bool:
        return self.why_not_grantable is None


async def tool_catalog(ctx: Context, caller: Caller, agent_id: str | None) -> list[GroupEntry]:
    """`agent_id` may name a routine too."""
    caller.require(Permission.READ_DEFINITIONS)
    definition = None
    if agent_id is not None:
        if not (found := await definitions_by_id(ctx, caller, [agent_id])):
            raise not_found("agent")
        definition = found[0]
    grants = Grants([definition.config if definition else general_chat([])])
    shelf = await ctx.shelves.of(ctx.db, caller)
    core = [*CORE_TOOLS, *(t for each in shelf if each.name == Group.CORE for t in each.tools)]
    others = [each for each in shelf if each.name != Group.CORE]
    routines = await all_routine_tools(ctx.db, caller)
    groups = [
        Grantable(Group.CORE, "What every agent has.", core),
        *sorted(others, key=lambda each: (":" in each.name, each.name)),
        *(Grantable(tool.grant, tool.description, [tool]) for tool in routines),
    ]
    return [
        GroupEntry(
            group,
            held=grants.has(group.name),
            why_not_grantable=_why_not_grantable(caller, definition, group),
            tools=[
                Entry(tool, grants.holds(tool), grants.asks(tool, ApprovalMode.ASK))
                for tool in group.tools
            ],
        )
        for group in groups
    ]


def _why_not_grantable(caller: Caller, to: Definition | None, group: Grantable) -> str | None:
    if group.name == Group.CORE:
        return "Every agent and routine has it already."
    if not may_grant(caller, group):
        may_create = caller.may(Permission.CREATE_DEFINITIONS)
        needed = group.needs if may_create else Permission.CREATE_DEFINITIONS
        return f"Granting `{group.name}` needs the `{needed}` permission."
    refusal = why_not(caller, to, group) if to else None
    return refusal.message if refusal else None
