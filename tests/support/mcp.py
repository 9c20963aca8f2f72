"""Real MCP servers, made with the SDK, whose tools a test scripts.

The SDK is imported only when a server starts, since that takes a second.
"""

import asyncio
import json
import socket

CURRENT, PREVIOUS = "2026-07-28", "2025-11-25"
READ, WRITE = {"readOnlyHint": True}, {"destructiveHint": False}
SERVER = """id grant name shared status problem credential canManage
  tools { name offeredAs risk statedRisk } leftOut { name reason }"""


async def add_server(client, selection=SERVER, **input):
    made = await client.mutate(
        "addMcpServer", "AddMcpServerInput", f"server {{ {selection} }}", **input
    )
    return made["server"]


class Tools:
    """What a server offers, whatever carries it."""

    def __init__(self):
        self.calls = []
        self.declared = {}
        self._handlers = {}

    def tool(self, name, annotations=READ, handler=None, **declared):
        """`handler(arguments)` is async, and returns text or a whole result. The default echoes."""
        self._handlers[name] = handler
        usual = {"name": name, "description": "A test's tool.", "inputSchema": {"type": "object"}}
        self.declared[name] = usual | {"annotations": annotations} | declared

    def sdk_server(self):
        from mcp import types
        from mcp.server import Server

        async def list_tools(_, params):
            """In pages of two, of which the second has the empty cursor."""
            cursor = params.cursor if params else None
            start = 0 if cursor is None else int(cursor or 2)
            tools = [*self.declared.values()]
            following = None if start + 2 >= len(tools) else str(start + 2) if start else ""
            # The SDK will not send a bad schema, so `McpServer` puts those back on the way out.
            page = [each | {"inputSchema": _sendable(each["inputSchema"])} for each in tools]
            return types.ListToolsResult(tools=page[start : start + 2], next_cursor=following)

        async def call_tool(_, params):
            self.calls.append((params.name, params.arguments))
            handler = self._handlers[params.name]
            answer = await handler(params.arguments) if handler else json.dumps(params.arguments)
            if isinstance(answer, str):
                answer = {"content": [{"type": "text", "text": answer}]}
            if answer.get("resultType") == "input_required":
                return types.InputRequiredResult.model_validate(answer)
            return types.CallToolResult.model_validate(answer)

        return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


def _sendable(schema):
    kind = schema.get("type")
    return schema if kind == "object" else schema | {"type": "object", "really": kind}


class McpServer(Tools):
    """Over HTTP, in this process. `front(request)` may answer in its place, with a response."""

    def __init__(self, revision=CURRENT):
        super().__init__()
        self.revision = revision
        self.requests = []  # the headers of each
        self.front = None

    async def __aenter__(self):
        from server.listening import address_of, bind

        listener = bind("127.0.0.1", 0)
        self._address, self._placeholder = listener.getsockname(), socket.socket()
        self.origin = address_of(listener)
        self.url = f"{self.origin}/mcp"
        ready = asyncio.Event()
        self._serving = asyncio.create_task(self._serve(listener, ready))
        await ready.wait()
        return self

    async def __aexit__(self, *_):
        self._web.stop()
        await self._serving
        self._placeholder.close()

    async def stop(self):
        """Connections are refused from then on, and no other test is given its port."""
        self._web.stop()
        await self._serving
        self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._placeholder.bind(self._address)

    def cut_connections(self):
        for connection in list(self._web.server_state.connections):
            connection.transport.abort()

    async def _serve(self, listener, ready):
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from server.listening import WebServer

        self._sessions = StreamableHTTPSessionManager(self.sdk_server())
        self._web = WebServer(self._handle, self.cut_connections)
        self._web.config.interface = "asgi3"
        with listener:
            async with self._sessions.run():
                ready.set()
                await self._web.listen(listener)

    async def _handle(self, scope, receive, send):
        from starlette.requests import Request
        from starlette.responses import Response

        async def sending(message):
            if b'"really"' in (body := message.get("body", b"")):
                changed = body.replace(b'"type":"object","really"', b'"type":"object",  "type"')
                message = message | {"body": changed}
            await send(message)

        request = Request(scope, receive)
        self.requests.append(request.headers)
        answer = await self.front(request) if self.front else None
        if self.revision == PREVIOUS and request.headers.get("mcp-protocol-version") == CURRENT:
            answer = answer or Response("Unsupported protocol version", 400)
        if answer:
            await answer(scope, receive, send)
        else:
            await self._sessions.handle_request(scope, receive, sending)
