"""Feeds a provider's response to its wire format as it arrives.

Waking a task for each read would add a sixth to a token's cost, so the connection calls back.
"""

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from time import monotonic

import aiohttp
from aiohttp.client_proto import ResponseHandler

from engine.providers.pace import Pace
from engine.providers.silence import Silence
from engine.providers.wire import Wire

_DRAIN_SECONDS = 0.25
_MOST_HELD_BYTES = 65_536  # well before aiohttp pauses its parser, whose rest a close would drop


class _Handler(ResponseHandler):
    on_change: Callable[[], None] | None = None  # there is more to read, or never will be

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._exception and self._payload and not self._payload.is_eof():
            self._payload.set_exception(self._exception)  # broken framing reaches only the handler
        if data and self.on_change:
            self.on_change()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        if self.on_change:
            self.on_change()

    def resume_reading(self, resume_parser: bool = True) -> None:
        """Every read calls this. If the parser was paused, it now adds what it held back."""
        if self._reading_paused:
            super().resume_reading(resume_parser)
            if self.on_change:
                self._loop.call_soon(self.on_change)


def open_session() -> aiohttp.ClientSession:
    """For responses that a `Reading` reads."""
    connector = aiohttp.TCPConnector(limit=0)
    handler: type[ResponseHandler] = _Handler
    connector._factory = partial(handler, loop=asyncio.get_running_loop())
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # `Silence` is the only deadline
    )


class Reading:
    def __init__(
        self, response: aiohttp.ClientResponse, wire: Wire, silence: Silence, pace: Pace
    ) -> None:
        self._response, self._content = response, response.content
        self._wire, self._silence, self._pace = wire, silence, pace
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._held_until = 0  # bytes in all, or the end of the pause
        self._context = copy_context()  # a connection's own is that of its first request

    async def run(self) -> None:
        """Until the format's last event, or the response's end."""
        self._silence.heard_at = monotonic()
        connection = self._response.connection  # None if it has all arrived
        handler = connection and connection.protocol
        on_change: Callable[[], None] = partial(self._context.run, self._take)
        if isinstance(handler, _Handler):
            handler.on_change = on_change
        try:
            with self._pace.streaming():
                on_change()
                await self._over
        finally:
            if isinstance(handler, _Handler) and handler.on_change is on_change:
                handler.on_change = None  # or it already serves another request
        if not self._content.is_eof():  # a connection is reused only once its response has ended
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._content.wait_eof()

    def _take(self) -> None:
        content, wire, reply = self._content, self._wire, self._wire.reply
        if self._over.done() or content.total_bytes < self._held_until:
            return
        try:
            # Once a stream is cut, aiohttp's own reads raise, and keep what had arrived before.
            if chunk := content._read_nowait(-1) if content.exception() else content.read_nowait():
                self._silence.heard_at = monotonic()
                wire.feed(chunk)
            if wire.ended:
                self._over.set_result(None)
            elif content.at_eof():
                wire.feed(b"\n\n")  # some servers leave their last event unterminated
                self._over.set_result(None)
            elif error := content.exception():
                self._over.set_exception(error)
            elif not (chunk and reply.size) or reply.finish:
                pass  # no pause comes before the first text, or after the last
            elif self._pace.hold(self._response, self._go_on):
                self._held_until = content.total_bytes + _MOST_HELD_BYTES
        except Exception as error:
            self._over.set_exception(error)

    def _go_on(self) -> None:
        self._held_until = 0
        self._context.run(self._take)
