"""The toolkit of MCP servers. Only `dialling` and what it imports load the SDK, at first use."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from engine.tools.base import Invocation, Outcome, Toolkit
from infra import jobs
from infra.database import Queries
from models.mcp import McpServer
from models.tools import ToolCallState
from services.context import Context
from services.mcp import health
from services.mcp.access import servers_on_shelf
from services.mcp.catalog import read_catalog
from services.mcp.offering import grantable
from services.mcp.port import Listing, McpPort, Trouble
from services.tools.descriptors import Grantable, Group

if TYPE_CHECKING:
    from engine.tools.mcp.dialling import Dialler


class McpTools(Toolkit, McpPort):
    name = Group.MCP
    kinds = (Group.MCP,)

    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        self.catalog = {}
        self._loaded: Dialler | None = None
        self._checking: set[str] = set()

    async def start(self) -> Sequence[jobs.Handler]:
        if path := self.ctx.settings.mcp_file:
            self.catalog = read_catalog(path)
        self.ctx.tasks.every(health.ROUND_SECONDS, self.round)
        return ()

    async def close(self) -> None:
        if self._loaded:
            await self._loaded.close()

    async def round(self) -> None:
        for server_id in await health.claim_due(self.ctx.db):
            self._check_soon(server_id)
        if self._loaded:
            await self._loaded.tidy()

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return [*map(grantable, await servers_on_shelf(db, workspace_id, owner_id))]

    async def run(self, invocation: Invocation) -> Outcome:
        tool, dialler = invocation.tool, await self._dialler()
        assert tool.resource_id is not None
        # Only a check marks a server as broken, since one bad call says little of its other tools.
        # One that has not been used for a while is listed again too.
        in_doubt, is_cold = True, not dialler.is_warm(tool.resource_id)
        try:
            outcome, in_doubt = await dialler.call(tool, invocation.call.arguments)
        except Trouble as trouble:
            return Outcome(f"{trouble} Nothing was done.", ToolCallState.FAILED)
        finally:
            if in_doubt or is_cold:
                self._check_soon(tool.resource_id)
        return outcome

    async def list_tools(self, server: McpServer) -> Listing:
        return await (await self._dialler()).list_tools(server)

    async def start_authorization(self, server: McpServer, who: str) -> tuple[str, str]:
        return await (await (await self._dialler()).oauth(server)).start(who)

    async def finish_authorization(self, server: McpServer, who: str, callback: str) -> None:
        await (await (await self._dialler()).oauth(server)).finish(who, callback)

    async def revoke_tokens(self, server: McpServer) -> None:
        await (await (await self._dialler()).oauth(server)).revoke()

    def hang_up(self, server_id: str) -> None:
        if self._loaded:
            self._loaded.hang_up(server_id)

    async def _dialler(self) -> "Dialler":
        if self._loaded is None:  # the import takes about a second
            module = await asyncio.to_thread(import_module, "engine.tools.mcp.dialling")
            self._loaded = self._loaded or module.Dialler(self.ctx, self.catalog)
        return self._loaded

    def _check_soon(self, server_id: str) -> None:
        if server_id not in self._checking:
            self._checking.add(server_id)
            checking = self.ctx.tasks.spawn(health.check(self.ctx, server_id))
            checking.add_done_callback(lambda _: self._checking.discard(server_id))
