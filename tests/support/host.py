"""A host application whose tools a test scripts, and that remembers every call."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

ANY_ARGUMENTS = {"type": "object"}


@dataclass
class HostCall:
    tool: str
    call_id: str
    arguments: dict
    headers: dict
    body: bytes


class Host:
    def __init__(self):
        self.calls = []
        self._handlers = {}
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=2**24)
        app.add_routes([web.post("/tools", self._handle)])
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/tools"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def serve(self, name, handler=None):
        """`handler(call, request)` is async, and returns JSON or a response. The default echoes."""
        self._handlers[name] = handler

    async def register(self, client, name, risk="READ", handler=None, **input):
        self.serve(name, handler)
        fields = {"description": "A test's tool.", "inputSchema": ANY_ARGUMENTS, "url": self.url}
        made = await client.mutate(
            "createHostTool",
            "CreateHostToolInput",
            "hostTool { id signingSecret }",
            **fields | {"name": name, "risk": risk} | input,
        )
        return made["hostTool"]

    @property
    def ran(self):
        return [(call.tool, call.arguments) for call in self.calls]

    async def wait_for_calls(self, count):
        while len(self.calls) < count:
            self._changed.clear()
            await self._changed.wait()

    async def _handle(self, request):
        sent = await request.json()
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = HostCall(
            sent["tool"], sent["callId"], sent["arguments"], headers, await request.read()
        )
        self.calls.append(call)
        self._changed.set()
        handler = self._handlers[call.tool]
        answer = await handler(call, request) if handler else {"got": call.arguments}
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)


def held_at(gate):
    """A handler that answers once the gate is open."""

    async def handler(call, request):
        await gate.hold()
        return {"got": call.arguments}

    return handler
