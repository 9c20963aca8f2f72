"""Which tools a session has, and which of them ask first."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from infra.database import Record
from models.agents import Config
from models.people import Member
from models.sessions import Session
from models.tools import ApprovalMode, ToolRisk
from models.waits import WaitKind
from services.access import Caller
from services.permissions import Permission
from services.tools.built_in import (
    CORE_TOOLS,
    DEMO_DELETE_NOTE,
    READ_ATTACHMENT,
    READ_RUN,
    gives_way,
    loader_of,
)
from services.tools.descriptors import Grantable, Group, Tool

MAX_OFFERED = 128  # what providers take


@dataclass(frozen=True, slots=True)
class Grants:
    """Those of a session's own version and of the newest together: the stricter always holds."""

    configs: Sequence[Config]

    def has(self, grant: str) -> bool:
        return grant == Group.CORE or all(grant in config.tool_groups for config in self.configs)

    def holds(self, tool: Tool) -> bool:
        grant, name = tool.grant, tool.name
        return self.has(grant) and all(
            name in config.only_tools.get(grant, (name,)) for config in self.configs
        )

    def asks(self, tool: Tool, mode: ApprovalMode, *, among_others: bool = False) -> bool:
        """Other people's words could steer the agent, so among them only reads run unasked."""
        if tool.waits_for and tool.group != Group.ORCHESTRATION:
            # A browser's tool has no stated risk, which counts as a write.
            return tool.group == Group.BROWSER and among_others
        if among_others and (tool.risk == ToolRisk.WRITE or tool.reaches_out):
            return True
        if tool.risk == ToolRisk.DESTRUCTIVE:
            return True
        if any(tool.name in config.ask_tools for config in self.configs):
            return True
        automatic = all(tool.name in config.automatic_tools for config in self.configs)
        return tool.risk == ToolRisk.WRITE and mode == ApprovalMode.ASK and not automatic


@dataclass(frozen=True)
class Scene:
    """Where a step is taken, and for whom."""

    session: Session
    member: Member | None  # None in a run that acts for no person
    grants: Grants
    in_chat: bool  # so is a chat's sub-agent
    for_audience: bool
    shelf: Sequence[Grantable]  # all that is within reach, whether held or not
    record: Record  # the step's one read, for the columns that toolkits have in it

    @cached_property
    def caller(self) -> Caller:
        if self.member:
            return Caller.of(self.member)
        return Caller.of_workspace(self.session.workspace_id)

    @cached_property
    def held(self) -> list[Grantable]:
        return [each for each in self.shelf if self.grants.has(each.name) and self._allows(each)]

    def _allows(self, grantable: Grantable) -> bool:
        """No grant limits a general chat, so it has what its person could grant an agent."""
        if self.session.definition_id or grantable.name in (Group.CORE, Group.MEMORY):
            return True
        return may_grant(self.caller, grantable) and not grantable.routine_only

    def loadable(self) -> tuple[Grantable, ...]:
        """Those that are loaded too, so that the loader stays the same."""
        if self.session.definition_id:
            return ()
        return tuple(
            each
            for each in self.shelf
            if each.tools and not each.problem and self._allows(each)
            if each.name not in (Group.CORE, Group.MEMORY)
        )


def may_grant(caller: Caller, grantable: Grantable) -> bool:
    needed = grantable.needs or Permission.CREATE_DEFINITIONS
    return caller.may(Permission.CREATE_DEFINITIONS) and caller.may(needed)


def general_chat(loaded_groups: list[str]) -> Config:
    return Config(name="General chat", tool_groups=[Group.MEMORY, *loaded_groups])


def may_use(session: Session, tool: Tool) -> bool:
    """Nobody follows a sub-agent's session, and it spawns none of its own."""
    return session.parent_id is None or (tool.for_children and not tool.waits_for)


def offered_tools(
    scene: Scene, routines: Sequence[Tool], *, demo: bool
) -> tuple[dict[str, Tool], int]:
    """With the number that there was no room for.

    In an order that stays the same, since the list is part of the cached prefix.
    """
    session, tools = scene.session, list(CORE_TOOLS)
    if loadable := scene.loadable():
        tools.append(loader_of(loadable))
    granted = [tool for each in scene.held if not each.problem for tool in each.tools]
    tools += [tool for tool in (*granted, *routines) if _suits(scene, tool)]
    if scene.in_chat and any(tool.group == Group.ROUTINE for tool in tools):
        tools.append(READ_RUN)
    if scene.record.get("folded_with_files") or any(tool.fetches_files for tool in tools):
        tools.append(READ_ATTACHMENT)
    if demo:
        tools.append(DEMO_DELETE_NOTE)
    if session.inherits_until is None:  # a forked sub-agent's list is its parent's
        tools = [tool for tool in tools if may_use(session, tool)]
    offered: dict[str, Tool] = {}
    for tool in (*tools, *_browser_tools(scene)):
        # An application's tool takes the place of a toolkit's, but never a client's of the host's.
        if tool.name not in offered or (gives_way(offered[tool.name]) and not tool.kit):
            offered[tool.name] = tool
    spare = sorted(offered.values(), key=lambda tool: tool.kit is not None)[MAX_OFFERED:]
    for tool in spare:
        del offered[tool.name]
    return offered, len(spare)


def _suits(scene: Scene, tool: Tool) -> bool:
    # For an audience it is asked each time, since a tool may have changed since it was granted.
    if scene.for_audience and tool.risk != ToolRisk.READ and not tool.for_audiences:
        return False
    return scene.grants.holds(tool) and (tool.when is None or tool.when(scene))


def _browser_tools(scene: Scene) -> list[Tool]:
    return [
        Tool(
            declared.name,
            declared.description,
            declared.input_schema,
            group=Group.BROWSER,
            waits_for=WaitKind.BROWSER,
            client_id=declared.client_id,
        )
        for declared in scene.session.browser_tools
        if declared.member_id in (None, scene.caller.member_id)
    ]
