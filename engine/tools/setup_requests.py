"""Offers `request_setup`, and makes its card. A person gives the result, so nothing is run."""

from collections.abc import Sequence
from typing import Any

import msgspec

from engine.tools.base import Prepared, Toolkit
from infra.database import Queries
from services.mcp.port import port
from services.setup_requests.asking import KIT, card_for, request_setup
from services.tools.descriptors import Grantable, Group, Tool
from services.tools.grants import Scene


class SetupTools(Toolkit):
    name = KIT

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        if owner_id:
            return ()
        catalog = [each for each in port(self.ctx).catalog.values() if each.serves(workspace_id)]
        return [Grantable(Group.CORE, "Asks for keys and connections.", [request_setup(catalog)])]

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        card = await card_for(self.ctx, scene, arguments)
        if not card.items:
            return Prepared(result={"items": card.existing})
        return Prepared(preview=msgspec.to_builtins(card))
