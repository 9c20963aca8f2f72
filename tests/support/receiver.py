"""A receiver of outgoing webhooks, whose answers a test scripts."""

import asyncio
from dataclasses import dataclass

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.client import PATIENCE_SECONDS
from tests.support.model_server import Gate


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver:
    """Each of `answers` is a status, or one that `hold` added. After them it says 204."""

    def __init__(self):
        self.requests = []
        self.answers = []
        self._arrived = asyncio.Event()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/events"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def hold(self, status=204, times=1):
        """Answers the next requests once the gate is open."""
        gate = Gate()
        self.answers += [[gate, status]] * times
        return gate

    async def received(self, count):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while len(self.requests) < count:
                self._arrived.clear()
                await self._arrived.wait()
        return self.requests[:count]

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.requests.append(Received(request.path, headers, await request.read()))
        self._arrived.set()
        status = self.answers.pop(0) if self.answers else 204
        if isinstance(status, list):
            gate, status = status
            await gate.hold()
        return web.Response(status=status, headers={"Location": "/elsewhere"})
