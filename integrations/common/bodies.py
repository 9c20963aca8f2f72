"""Reads what a service sends, within a limit and without holding up the event loop."""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

_LARGE_BYTES = 200_000


async def read_body(chunks: AsyncIterable[bytes], most: int) -> bytes | None:
    """None if it is larger."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > most:
            return None
    return bytes(body)


async def off_the_loop(body: bytes, work: Callable[..., T], *arguments: Any) -> T:
    """Pure work on a body: in a thread if that is large."""
    large = len(body) > _LARGE_BYTES
    return await asyncio.to_thread(work, *arguments) if large else work(*arguments)
