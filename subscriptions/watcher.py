"""One subscriber's bounded queue of events."""

import asyncio
from dataclasses import replace

from models.events import Delta, LiveEvent
from services.access import Caller
from services.errors import Code, Refusal
from services.ports import Shortcut

MAX_WAITING_EVENTS = 2000  # adjacent deltas count as one
MAX_WAITING_BYTES = 32 * 2**20


class Watcher:
    __slots__ = (
        "_bytes",
        "_loop",
        "_merged",
        "_waiter",
        "_waiting",
        "caller",
        "ending",
        "joined_at",
        "shortcut",
    )

    def __init__(self, caller: Caller, joined_at: int) -> None:
        self.caller = caller
        self.joined_at = joined_at  # events up to this seq come from its own replay
        self.ending: Refusal | None = None
        self.shortcut: Shortcut | None = None
        self._loop = asyncio.get_running_loop()
        self._waiting: list[LiveEvent] = []
        self._merged = 0  # so many at the start of those need no more merging
        self._bytes = 0
        self._waiter: asyncio.Future[None] | None = None

    def push(self, events: list[LiveEvent], size: int = 0) -> None:
        if self.ending:
            return
        behind = self._bytes > MAX_WAITING_BYTES
        self._waiting += events
        self._bytes += size
        # One who is waiting for events is not behind, however many come before they can wake.
        if len(self._waiting) > MAX_WAITING_EVENTS and self._waiter is None:
            self._waiting[self._merged :] = merge_deltas(self._waiting[self._merged :])
            self._merged = len(self._waiting) - 1
            behind |= len(self._waiting) > MAX_WAITING_EVENTS
        if behind:
            message = "Events came faster than you read them. Subscribe again at your last seq."
            self.end(Refusal(Code.TOO_SLOW, message))
        self._wake()

    def push_deltas(self, deltas: list[LiveEvent]) -> None:
        """One who is waiting has written all before them, and waking it costs a fifth more."""
        is_waiting = self._waiter is not None and not self._waiter.done()
        if not (is_waiting and self.shortcut and self.shortcut(deltas)):
            self.push(deltas)

    def end(self, reason: Refusal) -> None:
        self.ending = self.ending or reason
        self._waiting = []
        self._wake()

    async def take(self) -> list[LiveEvent]:
        """All that is waiting. Raises the reason once the stream has ended."""
        while not self._waiting:
            if self.ending:
                raise self.ending
            self._waiter = self._loop.create_future()
            try:
                await self._waiter
            finally:
                self._waiter = None
        batch, self._waiting, self._merged, self._bytes = self._waiting, [], 0, 0
        return batch if len(batch) == 1 else merge_deltas(batch)

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


def merge_deltas(events: list[LiveEvent]) -> list[LiveEvent]:
    merged: list[LiveEvent] = []
    run: list[Delta] = []

    def close_run() -> None:
        if len(run) > 1:
            merged.append(replace(run[0], text="".join(delta.text for delta in run), view=None))
        else:
            merged.extend(run)
        run.clear()

    for event in events:
        if not isinstance(event, Delta):
            close_run()
            merged.append(event)
            continue
        if run and (event.reset or event.channel != run[0].channel):
            close_run()
        run.append(event)
    close_run()
    return merged
