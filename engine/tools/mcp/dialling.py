"""Lists and calls servers' tools, over connections that stay open between calls."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import Any

import msgspec
from mcp import Client, types
from mcp.shared.exceptions import MCPError, SessionNotFoundError
from mcp.shared.inbound import find_invalid_x_mcp_header

from engine.tools.base import NoAnswer, Outcome
from engine.tools.mcp.links import DECLARED, MAX_DECLARED, RESULT, Link, NeedsInput
from engine.tools.mcp.oauth import OAuth
from engine.tools.mcp.results import bounded
from engine.tools.mcp.transport import MAX_RESPONSE_BYTES
from engine.tools.mcp.troubles import trouble_of, was_not_run
from infra.text import storable
from models.mcp import McpServer
from models.tools import ToolCallState
from services.context import Context
from services.mcp.catalog import Entry
from services.mcp.credentials import access_of
from services.mcp.health import revisions
from services.mcp.offering import read_listing
from services.mcp.port import Listing, Trouble
from services.tools.descriptors import Tool

LIST_SECONDS = 30
IDLE_SECONDS = 600
MAX_PAGES = 50
NEEDS_INPUT = "The tool did not finish: it asked for more input, which cannot be given here."
_LOST = (types.CONNECTION_CLOSED, types.PARSE_ERROR)  # the SDK's, for an answer it could not read


class Dialler:
    def __init__(self, ctx: Context, catalog: Mapping[str, Entry]) -> None:
        self._ctx, self._catalog = ctx, catalog
        self._links: dict[str, Link] = {}
        self._held: dict[asyncio.Task[object], Link] = {}
        self._closed = False
        for name in ("mcp", "client"):  # the SDK's lines quote addresses and what servers send
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def close(self) -> None:
        self._closed = True
        for link in self._held.values():
            link.close()
        await asyncio.gather(*self._held, return_exceptions=True)

    def is_warm(self, server_id: str) -> bool:
        return server_id in self._links and self._links[server_id].is_open

    def hang_up(self, server_id: str) -> None:
        if link := self._links.pop(server_id, None):
            link.retire()

    async def tidy(self) -> None:
        """Closes what another process has changed or deleted, and what is idle but no command."""
        links = dict(self._links)
        current = await revisions(self._ctx.db, [*links]) if links else {}
        for server_id, link in links.items():
            idle = time.monotonic() - link.used_at > IDLE_SECONDS and not link.is_command
            stale = idle or link.is_retired or current.get(server_id) != link.revision
            if stale and self._links.get(server_id) is link:
                self.hang_up(server_id)

    async def oauth(self, server: McpServer) -> OAuth:
        return OAuth(self._ctx, server, await access_of(self._ctx, server))

    async def list_tools(self, server: McpServer) -> Listing:
        was_warm, link = self.is_warm(server.id), self._link(server.id, server.revision)
        try:
            async with asyncio.timeout(LIST_SECONDS), link.using() as client:
                declared = await _declared(client)
        except Exception as error:
            link.retire()
            # The server may have been restarted, its command may hang, or we may be closing.
            if was_warm or self._closed:
                return await self.list_tools(server)
            raise trouble_of(error) from None
        listing = await read_listing(server.prefix, declared)
        for tool in [*listing.tools]:
            for secret in link.secrets:
                tool.description = tool.description.replace(secret, "[REDACTED]")
            if find_invalid_x_mcp_header(tool.input_schema):
                listing.tools.remove(tool)
                listing.left_out.append((tool.name, "`inputSchema` has a wrong `x-mcp-header`."))
        return listing

    async def call(self, tool: Tool, arguments: Any, again: bool = False) -> tuple[Outcome, bool]:
        """With whether the server or its listing is in doubt. Trouble means that nothing ran."""
        assert tool.resource_id is not None
        link, in_doubt = self._link(tool.resource_id, tool.binding.revision), False
        try:
            async with link.using() as client:
                answer = await client.call_tool(tool.binding.name, arguments)
            result, failed = (answer.meta or {})[RESULT], answer.is_error
        except Trouble:
            raise
        except NeedsInput:
            result, failed = NEEDS_INPUT, True
        except SessionNotFoundError as error:  # it has forgotten us, and so has run nothing
            link.retire()
            if again:
                raise trouble_of(error) from None
            return await self.call(tool, arguments, again=True)
        except Exception as error:
            if was_not_run(error):
                raise trouble_of(error) from None
            if not isinstance(error, MCPError) or error.code in _LOST:
                raise NoAnswer(str(trouble_of(error))) from None
            result = storable(f"The server answered with an error: {error.message}")
            failed = in_doubt = True
        state = ToolCallState.FAILED if failed else ToolCallState.SUCCEEDED
        return Outcome(result, state, secrets=[*link.secrets], shorten=bounded), in_doubt

    def _link(self, server_id: str, revision: int) -> Link:
        link = self._links.get(server_id)
        if self._closed:
            raise asyncio.CancelledError  # and not Trouble, since the server is not to blame
        if link and link.revision > revision:
            raise Trouble("It has just been changed.")
        if link is None or link.is_retired or link.revision < revision:
            self.hang_up(server_id)
            link = self._links[server_id] = Link(self._ctx, server_id, revision)
            holding = self._ctx.tasks.spawn(link.hold(self._catalog))
            self._held[holding] = link
            holding.add_done_callback(self._held.pop)
        return link


async def _declared(client: Client) -> list[Any]:
    tools, cursor = list[Any](), None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += (page.meta or {})[DECLARED]
        if len(tools) > MAX_DECLARED or len(msgspec.json.encode(tools)) > MAX_RESPONSE_BYTES:
            break
        if (cursor := page.next_cursor) is None:  # an empty one is a cursor
            return tools
    raise Trouble(f"It lists more than {MAX_DECLARED:,} tools, {MAX_PAGES} pages or 8 MB.")
