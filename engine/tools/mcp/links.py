"""One open connection to a server, which the calls of a process share."""

import asyncio
import math
import subprocess
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO, cast

import anyio
import httpx2
import msgspec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client

from engine.tools.mcp.oauth import OAuth
from engine.tools.mcp.results import result_of
from engine.tools.mcp.transport import Guarded
from engine.tools.mcp.troubles import Rejected, trouble_of
from infra.database import DatabaseUnavailable
from infra.tasks import sized
from services.context import Context
from services.mcp.access import ONE
from services.mcp.catalog import Entry, StdioEntry
from services.mcp.credentials import Access, access_of, secrets_in
from services.mcp.port import Trouble
from services.tools.schemas import MAX_SCHEMA_BYTES

OPEN_SECONDS = 30
MAX_DECLARED = 1000
DECLARED = "antiphon/declared"  # in a listing's `_meta`: its tools as the server wrote them
RESULT = "antiphon/result"  # in an answer's `_meta`: what the call ends in


class NeedsInput(Exception):
    """The server wants something of a person or a model before it gives a result."""


class Link:
    """The SDK's client must be entered and left by one task, which is `hold`'s."""

    def __init__(self, ctx: Context, server_id: str, revision: int) -> None:
        self.revision, self.secrets = revision, set[str]()
        self.is_command = self.is_retired = False
        self.used_at = time.monotonic()
        self._ctx, self._server_id = ctx, server_id
        self._users = 0
        self._opened: Client | Trouble = Trouble("It did not answer in time.")
        self._settled = asyncio.Event()
        self._life = anyio.CancelScope(deadline=anyio.current_time() + OPEN_SECONDS)

    @property
    def is_open(self) -> bool:
        return isinstance(self._opened, Client) and not self.is_retired

    async def hold(self, catalog: Mapping[str, Entry]) -> None:
        try:
            with self._life:
                async with Client(
                    await self._transport(catalog),
                    middleware=[_screen],
                    validate_tool_results=False,  # jsonschema has no bound on a hostile schema
                ) as client:
                    self._life.deadline, self._opened = math.inf, client
                    self._settled.set()
                    await anyio.sleep_forever()
        except DatabaseUnavailable:
            self._opened = Trouble("Its settings could not be read.")
        except Exception as error:
            self._opened = trouble_of(error)
        finally:
            self.is_retired = True
            self._settled.set()

    @asynccontextmanager
    async def using(self) -> AsyncIterator[Client]:
        """Raises Trouble if it cannot be opened."""
        self._users += 1
        try:
            await self._settled.wait()
            if isinstance(self._opened, Trouble):
                raise trouble_of(self._opened)
            yield self._opened
        finally:
            self._users -= 1
            self.used_at = time.monotonic()
            if self.is_retired:
                self.retire()

    def retire(self) -> None:
        """It closes once the calls under way have ended."""
        self.is_retired = True
        if not self._users:
            self.close()

    def close(self) -> None:
        self._life.cancel()

    async def _transport(self, catalog: Mapping[str, Entry]) -> Any:
        server = await self._ctx.db.first(ONE, wanted=self._server_id)
        if server is None or server.revision != self.revision:
            raise Trouble("It has just been changed.")
        if not server.stdio:
            access = await access_of(self._ctx, server)
            self.secrets = access.secrets()
            auth = OAuth(self._ctx, server, access).auth() if access.oauth else None
            return self._over_http(access, auth)
        entry = catalog.get(server.catalog_id or "")
        if not isinstance(entry, StdioEntry) or not entry.serves(server.workspace_id):
            raise Trouble("The operator's file no longer has it.")
        self.is_command, self.secrets = True, secrets_in(entry.env.values())
        return self._over_stdio(entry)

    @asynccontextmanager
    async def _over_http(self, access: Access, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
        async def before(request: httpx2.Request) -> None:
            if request.method == "GET" and "last-event-id" not in request.headers:
                raise Rejected(405)  # the older revisions' stream of news, of which we use none
            self.secrets |= secrets_in(request.headers.get_list("authorization"))

        async def after(response: httpx2.Response) -> None:
            if _is_rejection(response, has_oauth=auth is not None):
                raise Rejected(response.status_code)

        async with (
            httpx2.AsyncClient(
                transport=Guarded(self._ctx.outbound),
                headers=access.headers,
                auth=auth,
                event_hooks={"request": [before], "response": [after]},
                trust_env=False,
            ) as http,
            streamable_http_client(
                access.url,
                http_client=http,
                max_sse_event_size=None,  # the transport bounds the whole response
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def _over_stdio(self, entry: StdioEntry) -> AsyncIterator[Any]:
        """Its output is relayed so that its end is known before a call is lost to it."""
        command = StdioServerParameters(
            command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd
        )
        nowhere = cast(TextIO, subprocess.DEVNULL)  # it may print its secrets
        relayed, received = anyio.create_memory_object_stream[Any]()

        async def relay() -> None:
            with relayed, suppress(anyio.BrokenResourceError):
                async for message in output:
                    await relayed.send(message)
                self.retire()

        with relayed, received:
            async with (
                stdio_client(command, nowhere) as (output, to_server),
                anyio.create_task_group() as group,
            ):
                group.start_soon(relay)
                yield received, to_server
                group.cancel_scope.cancel()


def _is_rejection(response: httpx2.Response, *, has_oauth: bool) -> bool:
    """The SDK would make these look like a server's own errors, and quote where it is sent on."""
    status, request = response.status_code, response.request
    if response.has_redirect_location:
        target = request.url.join(response.headers["location"])
        return status < 307 or target.netloc != request.url.netloc
    if status in (401, 403):
        return not has_oauth
    if status == 500:  # which is how some older servers answer the probe for the newer revision
        return request.headers.get("mcp-method") != "server/discover"
    return status == 429 or status > 500


async def _screen(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    result = await call_next(message)
    if result.get("resultType") == "input_required" and result.get("inputRequests"):
        raise NeedsInput
    if message.method == "tools/list" and isinstance(tools := result.get("tools"), list):
        # The SDK refuses a whole listing for one bad tool. It needs only those with headers to set.
        known = [*filter(None, map(_for_headers, tools[:MAX_DECLARED]))]
        return result | {"tools": known, "_meta": {DECLARED: tools}}
    if message.method == "tools/call" and isinstance(content := result.get("content"), list):
        # The SDK would check every block twice, on the loop.
        made = await sized(len(content), result_of, content, result.get("structuredContent"))
        return result | {"content": [], "_meta": {RESULT: made}}
    return result


def _for_headers(tool: Any) -> dict[str, Any] | None:
    match tool:
        case {"name": str(name), "inputSchema": {"properties": dict(properties)}}:
            text = msgspec.json.encode(properties)
            if b"x-mcp-header" in text and len(text) <= MAX_SCHEMA_BYTES:
                kept = {key: each for key, each in properties.items() if isinstance(each, dict)}
                return {"name": name, "inputSchema": {"type": "object", "properties": kept}}
    return None
