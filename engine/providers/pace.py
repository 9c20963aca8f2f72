"""Reads the providers' streams less often while this process is saturated.

Text that has waited is read, parsed, rendered and sent in one piece, and a piece costs
little more than a token does. So under load deltas grow longer, and no stream falls behind.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, thread_time

import aiohttp

SAMPLE_SECONDS = 0.1
# Shares of a core. Pausing itself lowers the share, so it ends at a lower one than it began.
SATURATED, AT_EASE = 0.6, 0.25
SHORTEST_SECONDS, LONGEST_SECONDS = 0.02, 0.2
SECONDS_FOR_EACH_STREAM = 0.0005  # if streams are few, the load is not theirs


class Pace:
    def __init__(self) -> None:
        self._streams = 0
        self._seconds = 0.0
        self._sampled_at, self._used = monotonic(), thread_time()

    @contextmanager
    def streaming(self) -> Iterator[None]:
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1

    def pause_seconds(self) -> float:
        """How long to leave a stream unread, which is most often not at all."""
        longest = min(LONGEST_SECONDS, self._streams * SECONDS_FOR_EACH_STREAM)
        if longest < SHORTEST_SECONDS:
            return 0
        if (elapsed := monotonic() - self._sampled_at) >= SAMPLE_SECONDS:
            used = thread_time() - self._used
            self._sampled_at += elapsed
            self._used += used
            if used > SATURATED * elapsed:
                self._seconds = longest
            elif used < AT_EASE * elapsed:
                self._seconds *= 0.9 ** (elapsed / SAMPLE_SECONDS)
        return min(self._seconds, longest) if self._seconds >= SHORTEST_SECONDS else 0


async def leave_unread(response: aiohttp.ClientResponse, seconds: float) -> None:
    transport = response.connection and response.connection.transport
    if not transport or transport.is_closing() or not transport.is_reading():
        return  # it has all arrived, or aiohttp is holding it back
    if transport.get_extra_info("ssl_object"):
        # Paused, uvloop's TLS drops what it holds if the server hangs up. So aiohttp holds it.
        await asyncio.sleep(seconds)
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(seconds)
    finally:
        if not transport.is_closing():
            transport.resume_reading()
