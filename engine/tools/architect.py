"""Switches the work mode, and runs the tools that read and propose setups."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine.tools.base import Invocation, Outcome, Prepared, Toolkit
from infra.database import Queries
from models.agents import DefinitionKind
from models.sessions import WorkMode
from services.access import Caller
from services.architect import reading
from services.architect.mode import KIT, SET_WORK_MODE, is_architect
from services.architect.tools import GET_AGENTS, GUIDANCE, upsert_tool
from services.architect.upserting import try_upsert, upsert
from services.errors import Code, Refusal, invalid
from services.tools.descriptors import Grantable, Group, Tool
from services.tools.grants import Scene
from services.turns.edit import Edit

_KINDS = {"agents": DefinitionKind.AGENT, "routines": DefinitionKind.ROUTINE}


class ArchitectTools(Toolkit):
    name = KIT

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        tools = [SET_WORK_MODE, GET_AGENTS, upsert_tool()]
        return () if owner_id else [Grantable(Group.CORE, "Builds agents and routines.", tools)]

    async def brief(self, scene: Scene) -> str:
        return GUIDANCE if is_architect(scene) else ""

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        if tool is GET_AGENTS:
            return Prepared()
        if tool is not SET_WORK_MODE:
            return Prepared(asks=True, preview=await try_upsert(self.ctx, scene.caller, arguments))
        if arguments["mode"] == scene.session.work_mode:
            raise Refusal(Code.INVALID_STATE, "The session is in that mode already.")
        return Prepared(asks=True)

    async def run(self, invocation: Invocation) -> Outcome:
        caller, given = invocation.scene.caller, invocation.call.arguments
        if invocation.tool is SET_WORK_MODE:
            return _switch(WorkMode(given["mode"]))
        if invocation.tool is GET_AGENTS:
            return Outcome(await self._get(caller, given))
        return Outcome(await upsert(self.ctx, caller, given))

    async def _get(self, caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
        if "definitionId" in given:
            return await reading.read_definition(self.ctx, caller, given["definitionId"])
        if name := given.get("list"):
            return {name: await self._list(caller, name, given.get("after"))}
        if "after" in given:
            raise invalid("after", "needs `list`")
        lists = {name: await self._list(caller, name, None) for name in (*_KINDS, "skills")}
        return await reading.building_blocks(self.ctx, caller) | lists

    async def _list(self, caller: Caller, name: str, after: str | None) -> dict[str, Any]:
        if name in _KINDS:
            return await reading.list_definitions(self.ctx, caller, _KINDS[name], after)
        return await reading.list_skill_choices(self.ctx, caller, after)


def _switch(mode: WorkMode) -> Outcome:
    def switch(edit: Edit) -> None:
        edit.session.work_mode, edit.session_changed = mode, True

    return Outcome({"workMode": mode.value}, effect=switch)
