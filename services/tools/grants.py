"""Which tools a session has, and which of them ask first."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.agents import Config
from models.sessions import Session
from models.tools import ApprovalMode, ToolRisk
from models.turns import Turn
from models.waits import WaitKind
from services.tools.descriptors import (
    CORE_TOOLS,
    DEMO_DELETE_NOTE,
    LOAD_TOOLS,
    NOTIFY,
    ORCHESTRATION_TOOLS,
    READ_RUN,
    UPDATE_PLAN,
    Group,
    Tool,
)

MAX_OFFERED = 128  # what providers take


@dataclass(frozen=True, slots=True)
class Grants:
    """Those of a session's own version and of the newest together: the stricter always holds."""

    configs: Sequence[Config]

    def holds(self, tool: Tool) -> bool:
        return tool.group == Group.CORE or all(
            tool.grant in config.tool_groups
            and tool.name in config.only_tools.get(tool.group, (tool.name,))
            for config in self.configs
        )

    def asks(self, tool: Tool, mode: ApprovalMode, *, among_others: bool = False) -> bool:
        """Other people's words could steer the agent, so among them only reads run unasked."""
        if (
            tool.waits_for and tool.group != Group.ORCHESTRATION
        ):  # a browser's tool has no stated risk, which counts as a write
            return tool.group == Group.BROWSER and among_others
        if tool.risk == ToolRisk.WRITE and among_others:
            return True
        if tool.risk == ToolRisk.DESTRUCTIVE:
            return True
        if any(tool.name in config.ask_tools for config in self.configs):
            return True
        automatic = all(tool.name in config.automatic_tools for config in self.configs)
        return tool.risk == ToolRisk.WRITE and mode == ApprovalMode.ASK and not automatic


def general_chat(loaded_groups: list[str]) -> Config:
    return Config(name="General chat", tool_groups=loaded_groups)


def may_use(session: Session, tool: Tool) -> bool:
    """Nobody follows a sub-agent's session, and it spawns none of its own."""
    return session.parent_id is None or not (tool.waits_for or tool in (UPDATE_PLAN, LOAD_TOOLS))


def offered_tools(
    session: Session,
    turn: Turn,
    grants: Grants,
    grantable: Sequence[Tool],
    *,
    in_chat: bool,
    demo: bool,
) -> dict[str, Tool]:
    """In an order that stays the same, since the list is part of the cached prefix."""
    tools = [*CORE_TOOLS, *filter(grants.holds, grantable)]
    if session.definition_id is None and grantable:
        tools.insert(len(CORE_TOOLS), LOAD_TOOLS)
    if grants.holds(NOTIFY):
        tools.append(NOTIFY)
    if in_chat and any(tool.routine_id for tool in tools):
        tools.append(READ_RUN)
    tools += filter(grants.holds, ORCHESTRATION_TOOLS)
    if demo:
        tools.append(DEMO_DELETE_NOTE)
    if session.inherits_until is None:  # a forked sub-agent's list is its parent's
        tools = [tool for tool in tools if may_use(session, tool)]
    offered = {tool.name: tool for tool in tools}
    for declared in session.browser_tools:
        tool = Tool(
            declared.name,
            declared.description,
            declared.input_schema,
            group=Group.BROWSER,
            waits_for=WaitKind.BROWSER,
            client_id=declared.client_id,
        )
        if len(offered) < MAX_OFFERED and declared.member_id in (None, turn.acts_for_id):
            offered.setdefault(tool.name, tool)  # a client cannot stand in for the server's tools
    return offered
