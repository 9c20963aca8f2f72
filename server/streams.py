"""Streams results over HTTP, as graphql-sse or as Apollo's multipart."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass

from starlette.types import Receive, Scope, Send

from server.errors import format_errors
from server.operations import Frame, WriteNow, encode

HEARTBEAT_SECONDS = 12


@dataclass(frozen=True)
class Framing:
    content_type: bytes
    opening: bytes
    frame: Callable[[bytes, int | None], bytes]
    heartbeat: bytes
    closing: bytes

    def join(self, frames: list[Frame]) -> bytes:
        return b"".join([self.frame(*frame) for frame in frames])

    def writer(self, scope: Scope) -> WriteNow:
        """For the body of a `stream` with this framing."""
        write: Callable[[bytes], bool] = scope["extensions"]["write_now"]["chunk"]
        return lambda frames: write(self.join(frames))


def _event(body: bytes, seq: int | None) -> bytes:
    if seq is None:
        return b"event: next\ndata: %b\n\n" % body
    return b"event: next\nid: %d\ndata: %b\n\n" % (seq, body)


def _part(body: bytes) -> bytes:
    """Ends with the boundary, since a client holds a part back until it has seen that."""
    return b"\r\ncontent-type: application/json\r\n\r\n%b\r\n--graphql" % body


SSE = Framing(
    b"text/event-stream; charset=utf-8", b"", _event, b":\n\n", b"event: complete\ndata:\n\n"
)
MULTIPART = Framing(
    b'multipart/mixed; boundary="graphql"; subscriptionSpec="1.0"',
    b"\r\n--graphql",
    lambda body, _: _part(b'{"payload":%b}' % body),
    _part(b"{}"),
    b"--\r\n",
)


async def stream(
    framing: Framing, batches: AsyncGenerator[list[Frame], None], receive: Receive, send: Send
) -> None:
    headers = [
        (b"content-type", framing.content_type),
        (b"cache-control", b"no-store, no-transform"),
        (b"x-accel-buffering", b"no"),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    if framing.opening:
        await send({"type": "http.response.body", "body": framing.opening, "more_body": True})
    with suppress(TimeoutError, OSError):  # the client has left
        async with asyncio.timeout(None) as connected:
            watching = asyncio.create_task(_watch(framing, connected, receive, send))
            try:
                ending = await _write(framing, batches, send)
            finally:
                watching.cancel()
        await send({"type": "http.response.body", "body": ending + framing.closing})


async def _write(framing: Framing, batches: AsyncGenerator[list[Frame], None], send: Send) -> bytes:
    """Returns the frame of the error that ended the stream, if one did."""
    async with aclosing(batches):
        while True:
            try:
                batch = await anext(batches)
            except StopAsyncIteration:
                return b""
            except Exception as error:
                return framing.frame(encode({"errors": format_errors(error)}), None)
            body = framing.join(batch)
            await send({"type": "http.response.body", "body": body, "more_body": True})


async def _watch(
    framing: Framing, connected: asyncio.Timeout, receive: Receive, send: Send
) -> None:
    """Keeps proxies from closing a quiet stream, and ends it when the client leaves."""
    with suppress(OSError, RuntimeError):  # the latter from a closed transport
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    if (await receive())["type"] == "http.disconnect":
                        break
            except TimeoutError:
                beat = framing.heartbeat
                await send({"type": "http.response.body", "body": beat, "more_body": True})
    connected.reschedule(0)
