"""Wakes the streams that have no `seq`, which then read what is current from Postgres."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from infra.bus import Bus, Reconnected
from infra.database import Queries
from infra.tasks import Tasks
from models.base import now
from models.signals import Changed
from services.access import Caller
from services.errors import Code, Refusal
from services.inbox.following import Batch, first_batch
from services.standing import Standing
from subscriptions.rounds import Rounds

MERGE_SECONDS = 0.2
REREAD_SECONDS = 5  # covers a lost signal
CHECK_SECONDS = 1
_INBOXES = "inboxes"  # no signal names it, since `Rounds` wakes these listeners


@dataclass(eq=False)
class _Listener:
    caller: Caller
    rung: asyncio.Event = field(default_factory=asyncio.Event)
    ending: Refusal | None = None

    def end(self, code: Code, message: str) -> None:
        self.ending = Refusal(code, message)
        self.rung.set()


class Bells:
    def __init__(self, db: Queries, bus: Bus, tasks: Tasks) -> None:
        self._db = db
        self._listeners: dict[str, set[_Listener]] = {}
        self._closed = False
        self._rounds = Rounds(db, bus)
        bus.on(Changed, lambda signal: self._ring(signal.topic))
        bus.on(Reconnected, lambda _: self._ring(*self._listeners))
        tasks.every(CHECK_SECONDS, self._check)
        tasks.every(MERGE_SECONDS, self._rounds.serve)  # so the first of a burst is prompt
        tasks.every(REREAD_SECONDS, self._reread)

    async def rings(self, caller: Caller, topic: str) -> AsyncGenerator[None, None]:
        with self._listening(caller, topic) as listener:
            while True:
                self._require_open(listener)
                listener.rung.clear()
                yield
                await asyncio.sleep(MERGE_SECONDS)  # so the first of a burst is prompt
                with suppress(TimeoutError):
                    async with asyncio.timeout(REREAD_SECONDS):
                        await listener.rung.wait()

    async def inbox(self, caller: Caller) -> AsyncGenerator[Batch, None]:
        """The counts, then all that changes. It ends as `rings` does."""
        with (
            self._listening(caller, _INBOXES) as listener,
            self._rounds.seat(caller.person().id, listener.rung) as seat,
        ):
            seat.batch = await first_batch(self._db, seat.place)
            while True:
                self._require_open(listener)
                if seat.batch:
                    yield seat.batch
                    self._require_open(listener)
                self._rounds.ask(seat)
                await listener.rung.wait()

    @contextmanager
    def _listening(self, caller: Caller, topic: str) -> Iterator[_Listener]:
        listener = _Listener(caller)
        listeners = self._listeners.setdefault(topic, set())
        listeners.add(listener)
        try:
            yield listener
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._listeners[topic]

    def _require_open(self, listener: _Listener) -> None:
        if self._closed:
            raise Refusal(Code.SHUTTING_DOWN, "The server is stopping. Subscribe again.")
        if listener.ending:
            raise listener.ending

    async def _reread(self) -> None:
        self._rounds.ring_all()

    def close(self) -> None:
        self._closed = True
        self._ring(*self._listeners)

    def _ring(self, *topics: str) -> None:
        for topic in topics:
            for listener in self._listeners.get(topic, ()):
                listener.rung.set()

    async def _check(self) -> None:
        listeners = [each for group in self._listeners.values() for each in group]
        for listener in listeners:
            if listener.caller.expires_at and listener.caller.expires_at <= now():
                listener.end(Code.TOKEN_EXPIRED, "The access token has expired. Use a new one.")
        if listeners:
            standing = await Standing.of(self._db, (each.caller for each in listeners))
            for listener in listeners:
                if ending := standing.ending(listener.caller):
                    listener.end(ending.code, ending.message)
