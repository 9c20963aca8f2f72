"""Who is present in each session, in memory. Every process hears every mark, and expires it."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, cast

from infra.bus import Bus, Reconnected
from infra.tasks import Tasks
from models.people import Member
from models.presence import TYPING, Mark, Marks, MarksWanted, Person, PresenceChange
from services.access import Caller
from services.ports import PresenceBatches
from subscriptions.hub import Hub
from subscriptions.watcher import Watcher

TYPING_SECONDS = 6
HERE_SECONDS = 12
RENEW_SECONDS = 4
EXPIRY_SECONDS = 1
MERGE_SECONDS = 0.1
MARKS_IN_A_SIGNAL = 1000


@dataclass(slots=True)
class _Marked:
    name: str
    until: dict[str, float] = field(default_factory=dict)  # by source


@dataclass(slots=True)
class _Room:
    """This process's subscribers to one session."""

    joining: set[Watcher] = field(default_factory=set)  # have had no frame yet
    live: set[Watcher] = field(default_factory=set)
    streams: Counter[str] = field(default_factory=Counter)  # by member
    names: dict[str, str] = field(default_factory=dict)
    shown: dict[str, Person] = field(default_factory=dict)  # what the live ones have been told
    touched: set[str] = field(default_factory=set)
    is_due: bool = False


class Rooms:
    def __init__(self, hub: Hub, bus: Bus, tasks: Tasks) -> None:
        self._hub = hub
        self._bus = bus
        self._marked: dict[str, dict[str, _Marked]] = {}  # by session and member
        self._rooms: dict[str, _Room] = {}
        bus.on(Marks, self._on_marks)
        bus.on(MarksWanted, lambda _: self._announce())
        bus.on(Reconnected, lambda _: bus.publish(MarksWanted()))
        bus.send(MarksWanted())
        tasks.every(RENEW_SECONDS, self._renew)
        tasks.every(EXPIRY_SECONDS, self._expire)

    async def watch(self, caller: Caller, session_id: str) -> PresenceBatches:
        member = caller.person()
        with self._hub.guarded(caller, session_id) as watcher:
            if (room := self._rooms.get(session_id)) is None:
                room = _Room(touched=set(self._marked.get(session_id, ())))
                self._rooms[session_id] = room
            room.joining.add(watcher)
            room.streams[member.id] += 1
            room.names[member.id] = member.name
            self._mark(session_id, member, self._bus.process_id, HERE_SECONDS)
            self._touch(session_id, member.id)
            try:
                while True:
                    yield cast(list[PresenceChange], await watcher.take())
            finally:
                room.joining.discard(watcher)
                room.live.discard(watcher)
                room.streams[member.id] -= 1
                if not room.streams[member.id]:
                    del room.streams[member.id], room.names[member.id]
                    self._mark(session_id, member, self._bus.process_id, 0)
                if not room.streams:
                    del self._rooms[session_id]

    def set_typing(self, session_id: str, member: Member, typing: bool) -> None:
        """Every send calls this, and one from someone who was not typing signals nothing."""
        marked = self._marked.get(session_id, {}).get(member.id)
        if typing or (marked and TYPING in marked.until):
            self._mark(session_id, member, TYPING, TYPING_SECONDS if typing else 0)

    def _mark(self, session_id: str, member: Member, source: str, seconds: float) -> None:
        self._bus.publish(Marks([Mark(session_id, member.id, member.name, source, seconds)]))

    def _announce(self) -> None:
        marks = [
            Mark(session_id, member_id, name, self._bus.process_id, HERE_SECONDS)
            for session_id, room in self._rooms.items()
            for member_id, name in room.names.items()
        ]
        for start in range(0, len(marks), MARKS_IN_A_SIGNAL):
            self._bus.publish(Marks(marks[start : start + MARKS_IN_A_SIGNAL]))

    async def _renew(self) -> None:
        self._announce()

    async def _expire(self) -> None:
        instant = time.monotonic()
        over = [
            Mark(session_id, member_id, marked.name, source, 0)
            for session_id, people in self._marked.items()
            for member_id, marked in people.items()
            for source, until in marked.until.items()
            if until <= instant and source != self._bus.process_id
        ]
        self._on_marks(Marks(over))

    def _on_marks(self, signal: Marks) -> None:
        instant = time.monotonic()
        for mark in signal.marks:
            people = self._marked.setdefault(mark.session_id, {})
            until = people.setdefault(mark.member_id, _Marked(mark.name)).until
            if (mark.source in until) != bool(mark.seconds):
                self._touch(mark.session_id, mark.member_id)
            if mark.seconds:
                until[mark.source] = instant + mark.seconds
            else:
                until.pop(mark.source, None)
            if not until:
                del people[mark.member_id]
            if not people:
                del self._marked[mark.session_id]

    def _touch(self, session_id: str, member_id: str) -> None:
        if room := self._rooms.get(session_id):
            room.touched.add(member_id)
            if not room.is_due:
                room.is_due = True
                asyncio.get_running_loop().call_later(MERGE_SECONDS, self._tell, session_id, room)

    def _tell(self, session_id: str, room: _Room) -> None:
        """One frame of changes for all who are live, and one of everyone for all who join."""
        people, changed = self._marked.get(session_id, {}), []
        for member_id in sorted(room.touched):
            before = room.shown.pop(member_id, None)
            if marked := people.get(member_id):
                typing = TYPING in marked.until
                person = Person(member_id, marked.name, len(marked.until) > typing, typing)
                room.shown[member_id] = person
                if person != before:
                    changed.append(person)
            elif before:
                changed.append(Person(member_id, before.name, here=False, typing=False))
        if changed:
            _push(room.live, PresenceChange(changed, reset=False))
        if room.joining:
            _push(room.joining, PresenceChange(list(room.shown.values()), reset=True))
        room.live |= room.joining
        room.joining, room.touched, room.is_due = set(), set(), False


def _push(watchers: set[Watcher], change: PresenceChange) -> None:
    batch: list[Any] = [change]  # a watcher queues anything, and merges only deltas
    for watcher in watchers:
        watcher.push(batch)
