"""Reads the providers' streams less often while this process is saturated.

Text that has waited is read, parsed, rendered and sent in one piece, and a piece costs
little more than a token does. So under load deltas grow longer, and no stream falls behind.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic, thread_time

import aiohttp

SAMPLE_SECONDS = 0.1
TICK_SECONDS = 0.01  # pauses end together, and their streams are served in one pass of the loop
# Shares of a core. Pausing itself lowers the share, so it ends at a lower one than it began.
SATURATED, AT_EASE = 0.6, 0.25
SHORTEST_SECONDS, LONGEST_SECONDS = 0.02, 0.2
# For each stream: at first, and at most. If streams are few, the load is not theirs.
FIRST_FOR_EACH, MOST_FOR_EACH = 0.00005, 0.0005
WORTH_PAUSING_SECONDS = 0.06  # pausing a socket and resuming it cost more than a read
GROWTH, DECAY = 3, 0.9  # for each sample, so that a brief burst of other work delays little


@dataclass(slots=True)
class _Tick:
    held: list[Callable[[], None]] = field(default_factory=list)
    paused: list[asyncio.Transport] = field(default_factory=list)


class Pace:
    def __init__(self) -> None:
        self._ticks: dict[int, _Tick] = {}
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
        longest = min(LONGEST_SECONDS, self._streams * MOST_FOR_EACH)
        if longest < SHORTEST_SECONDS:
            return 0
        if (elapsed := monotonic() - self._sampled_at) >= SAMPLE_SECONDS:
            used = thread_time() - self._used
            self._sampled_at += elapsed
            self._used += used
            if used > SATURATED * elapsed:
                grown = max(self._seconds * GROWTH, self._streams * FIRST_FOR_EACH)
                self._seconds = min(grown, longest)
            elif used < AT_EASE * elapsed:
                self._seconds *= DECAY ** (elapsed / SAMPLE_SECONDS)
        seconds = min(self._seconds, longest)
        return seconds if seconds >= SHORTEST_SECONDS else 0

    def hold(self, response: aiohttp.ClientResponse, go_on: Callable[[], None]) -> bool:
        """Whether to leave it unread until `go_on` is called."""
        if not (seconds := self.pause_seconds()):
            return False
        transport = response.connection and response.connection.transport
        if not transport or transport.is_closing() or not transport.is_reading():
            return False  # it has all arrived, or aiohttp is holding it back
        tick = self._tick_after(seconds)
        tick.held.append(go_on)
        # Paused, uvloop's TLS drops what it holds if the server hangs up. So aiohttp holds it.
        if seconds >= WORTH_PAUSING_SECONDS and not transport.get_extra_info("ssl_object"):
            transport.pause_reading()
            tick.paused.append(transport)
        return True

    def _tick_after(self, seconds: float) -> _Tick:
        number = int(((now := monotonic()) + seconds) / TICK_SECONDS)
        if (tick := self._ticks.get(number)) is None:
            tick = self._ticks[number] = _Tick()
            asyncio.get_running_loop().call_later(number * TICK_SECONDS - now, self._pass, number)
        return tick

    def _pass(self, number: int) -> None:
        tick = self._ticks.pop(number)
        for transport in tick.paused:
            if not transport.is_closing():
                transport.resume_reading()
        for go_on in tick.held:
            go_on()
