"""Reads a body from outside, within a limit."""

from collections.abc import AsyncIterable


async def read_body(chunks: AsyncIterable[bytes], most: int) -> bytes | None:
    """None if it is larger."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > most:
            return None
    return bytes(body)
