"""One session's events in this process: in order and without gaps, whatever the bus does."""

import asyncio

from infra.database import Queries
from infra.tasks import Tasks
from models.base import now
from models.drafts import Draft, Piece, merged
from models.events import Changes, Delta, LiveEvent, stored_after
from models.messages import Message, MessageRole
from models.parts import ChangeKind
from models.sessions import Session
from services.drafts import Drafts
from services.errors import Refusal, not_found
from services.events import current_session, read_log
from subscriptions.watcher import Watcher, merge_deltas

# A crowd's deltas are merged, so that one session cannot take up the whole process.
CROWD = 40
GAP_SECONDS_FOR_EACH = 0.0003
LONGEST_GAP_SECONDS = 0.1


class Feed:
    def __init__(self, db: Queries, tasks: Tasks, drafts: Drafts, session: Session) -> None:
        self._db = db
        self._tasks = tasks
        self._drafts = drafts
        self.session = session  # the newest copy seen, which may be ahead of `seq`
        self.seq = session.seq  # the last event passed on
        self._head = session.seq  # the last event known to exist
        self._catching_up: asyncio.Task[object] | None = None
        self._draft: Draft | None = None
        self._draft_is_whole = False
        self.watchers: set[Watcher] = set()
        self._joining: set[Watcher] = set()  # replayed, and waiting for the feed to get as far
        self._live: set[Watcher] = set()
        self._unsent: list[LiveEvent] = []  # deltas, which go before anything else does
        self._in_gap = False

    def attach(self, watcher: Watcher, session: Session) -> None:
        self.watchers.add(watcher)
        self._learn(session)
        self.expect(session.seq)

    def go_live(self, watcher: Watcher) -> None:
        self._joining.add(watcher)
        self._admit()
        self.want_draft()

    def detach(self, watcher: Watcher) -> None:
        for group in (self.watchers, self._joining, self._live):
            group.discard(watcher)

    def end(self, reason: Refusal) -> None:
        for watcher in self.watchers:
            watcher.end(reason)

    def on_changes(self, changes: Changes) -> None:
        if changes.session.deleted_at:
            self.end(not_found("session"))
            return
        self._learn(changes.session)
        if changes.events and changes.events[0].seq <= self.seq + 1:
            self._pass_on(changes)
        self.expect(changes.session.seq)
        self.want_draft()

    def on_draft(self, news: Draft) -> None:
        if news.step_seq > self.seq:
            self.expect(news.step_seq)
            return
        if news.step_seq != self.session.step_seq:
            return  # of a step that is over, or of an owner that has lost the turn
        if self._draft is None:
            self._draft = Draft(news.session_id, news.step_seq, news.message_id)
        held = self._draft.pieces
        if news.offset > len(held):
            if self._draft_is_whole:  # ask once; the hub's check asks again
                self._draft_is_whole = False
                self.want_draft()
            return
        self._draft_is_whole = True
        pieces = news.pieces[len(held) - news.offset :]
        self._unsent += self._deltas(pieces, reset=not held)
        held += pieces
        if not self._in_gap:
            self._send_and_pause()

    def expect(self, head: int) -> None:
        """Events up to `head` exist. Read those that the bus has not brought."""
        self._head = max(self._head, head)
        if self._head > self.seq and (self._catching_up is None or self._catching_up.done()):
            self._catching_up = self._tasks.spawn(self._catch_up())

    def want_draft(self, *, anyway: bool = False) -> None:
        if self.session.current_turn_id and (anyway or not self._draft_is_whole):
            self._drafts.ask(self.session.id)

    async def _catch_up(self) -> None:
        try:
            while self.seq < self._head and self.watchers:
                if self.session.seq < self._head:
                    self._learn(await current_session(self._db, self.session.id))
                self._pass_on(await read_log(self._db, self.session, self.seq))
        except Refusal as reason:
            self.end(reason)
        self.want_draft()

    def _learn(self, session: Session) -> None:
        if session.revision > self.session.revision:
            if session.step_seq != self.session.step_seq:
                self._draft, self._draft_is_whole = None, False
            self.session = session

    def _pass_on(self, changes: Changes) -> None:
        if not (fresh := stored_after(changes, self.seq)):
            return
        self._send_deltas()
        for message in changes.messages.values():
            if message.role == MessageRole.SYSTEM:
                self._end_removed(message)
        for watcher in self.watchers:
            watcher.push(fresh[max(0, watcher.joined_at - self.seq) :], changes.size)
        self.seq += len(fresh)
        self._admit()

    def _end_removed(self, row: Message) -> None:
        """At once, so that they are sent nothing that was said after their removal."""
        for part in row.parts:
            if part.type == "change" and part.kind == ChangeKind.REMOVED:
                for watcher in self.watchers:
                    if watcher.caller.member_id in part.member_ids and watcher.joined_at < row.seq:
                        watcher.end(not_found("session"))

    def _admit(self) -> None:
        for watcher in [each for each in self._joining if each.joined_at <= self.seq]:
            self._send_deltas()  # which the whole draft, below, holds too
            self._joining.remove(watcher)
            self._live.add(watcher)
            if self._draft:
                watcher.push(self._deltas(self._draft.pieces, reset=True))

    def _send_and_pause(self) -> None:
        self._in_gap = len(self._live) >= CROWD and bool(self._unsent)
        if self._in_gap:
            seconds = min(len(self._live) * GAP_SECONDS_FOR_EACH, LONGEST_GAP_SECONDS)
            asyncio.get_running_loop().call_later(seconds, self._send_and_pause)
        self._send_deltas()

    def _send_deltas(self) -> None:
        if deltas := self._unsent:
            self._unsent = []
            if len(deltas) > 1:
                deltas = merge_deltas(deltas)
            for watcher in self._live:
                watcher.push_deltas(deltas)

    def _deltas(self, pieces: list[Piece], *, reset: bool) -> list[LiveEvent]:
        assert self._draft is not None
        session_id, message_id, instant = self.session.id, self._draft.message_id, now()
        return [
            Delta(session_id, self.seq, instant, message_id, channel, text, reset and index == 0)
            for index, (channel, text) in enumerate(merged(pieces) if len(pieces) > 1 else pieces)
        ]
