"""Work that catches up with what is stored, so that one pass serves all who asked before it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary


@dataclass
class _Lane:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    begun: int = 0
    finished: int = 0  # the number of the last pass that ended well


class Passes:
    def __init__(self) -> None:
        self._lanes: WeakValueDictionary[Hashable, _Lane] = WeakValueDictionary()

    async def make(self, key: Hashable, work: Callable[[], Awaitable[None]]) -> None:
        """One at a time for a key. Returns once a pass that began after this call has ended."""
        lane = self._lanes.setdefault(key, _Lane())
        too_early = lane.begun
        async with lane.lock:
            if lane.finished <= too_early:
                lane.begun += 1
                await work()
                lane.finished = lane.begun
