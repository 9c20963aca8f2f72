"""Reads in one round for all the inboxes of this process that have been rung."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from infra.bus import Bus, Reconnected
from infra.database import Queries
from models.events import Changes
from models.signals import Changed, inbox_topic
from services.inbox.following import Batch, Place, next_batches, people_in

SEATS_AT_ONCE = 10  # each renders for itself, and other requests must get a turn in between


@dataclass(eq=False, slots=True)
class Seat:
    place: Place
    served: asyncio.Event
    batch: Batch | None = None
    is_ready: bool = False  # nothing is read for a subscriber that is still sending


class Rounds:
    def __init__(self, db: Queries, bus: Bus) -> None:
        self._db = db
        self._seats: dict[str, set[Seat]] = {}
        self._due: set[Seat] = set()
        self._shared_ids: set[str] = set()  # changed sessions, whose people are not yet known
        self._rung = asyncio.Event()
        bus.on(Changed, lambda signal: self._ring([signal.topic]))
        bus.on(Changes, self._on_commit)
        bus.on(Reconnected, lambda _: self.ring_all())

    @contextmanager
    def seat(self, member_id: str, served: asyncio.Event) -> Iterator[Seat]:
        seat, topic = Seat(Place(member_id), served), inbox_topic(member_id)
        self._seats.setdefault(topic, set()).add(seat)
        try:
            yield seat
        finally:
            self._due.discard(seat)
            self._seats[topic].remove(seat)
            if not self._seats[topic]:
                del self._seats[topic]

    def ask(self, seat: Seat) -> None:
        seat.batch, seat.is_ready = None, True
        seat.served.clear()
        if seat in self._due:
            self._rung.set()

    def ring_all(self) -> None:
        self._ring(self._seats)

    async def serve(self) -> None:
        """Waits for a ring. What a failed round leaves out comes with the next `ring_all`."""
        await self._rung.wait()
        if self._shared_ids:
            session_ids, self._shared_ids = list(self._shared_ids), set()
            people = await people_in(self._db, session_ids)
            self._ring(self._seats if people is None else map(inbox_topic, people))
        if not self._shared_ids:
            self._rung.clear()
        if ready := [seat for seat in self._due if seat.is_ready]:
            await self._read_for(ready)

    async def _read_for(self, seats: list[Seat]) -> None:
        # One with a backlog reads no stamps now, so its ring is not yet answered.
        self._due -= {seat for seat in seats if not seat.place.unsent}
        batches = await next_batches(self._db, [seat.place for seat in seats])
        for count, seat in enumerate((seat for seat in seats if seat.place in batches), 1):
            seat.batch, seat.is_ready = batches[seat.place], False
            seat.served.set()
            if seat.place.unsent:
                self._ring([inbox_topic(seat.place.member_id)])
            if count % SEATS_AT_ONCE == 0:
                await asyncio.sleep(0)

    def _on_commit(self, changes: Changes) -> None:
        session = changes.session
        if not session.invited_count:
            self._ring([inbox_topic(session.owner_id)])
        elif self._seats:
            self._shared_ids.add(session.id)
            self._rung.set()

    def _ring(self, topics: Iterable[str]) -> None:
        for topic in topics:
            if seats := self._seats.get(topic):
                self._due |= seats
                self._rung.set()
