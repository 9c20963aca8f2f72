"""Reads what a service sends, within a limit and without holding up the event loop."""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import Any, TypeVar

from infra.bodies import read_body
from infra.json_values import has_more_values
from infra.text import decoded, parse_storable_json

T = TypeVar("T")

MAX_ANSWER_BYTES = 8 * 2**20
MAX_ANSWER_VALUES = 250_000
_LARGE_BYTES = 200_000


async def off_the_loop(body: bytes, work: Callable[..., T], *arguments: Any) -> T:
    """Pure work on a body: in a thread if that is large."""
    large = len(body) > _LARGE_BYTES
    return await asyncio.to_thread(work, *arguments) if large else work(*arguments)


async def read_answer(chunks: AsyncIterable[bytes]) -> bytes | None:
    """Of a service's API. None if it is too large."""
    body = await read_body(chunks, MAX_ANSWER_BYTES)
    if body is None or await off_the_loop(body, has_more_values, body, MAX_ANSWER_VALUES):
        return None
    return body


async def parsed_answer(body: bytes) -> Any:
    """None if it is not JSON."""
    try:
        return await off_the_loop(body, lambda: parse_storable_json(decoded(body, None)))
    except ValueError:
        return None
