"""This process's subscribers: joins them to feeds, and ends those who may no longer follow."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from infra.bus import Bus, Reconnected
from infra.database import Queries
from infra.tasks import Tasks
from models.base import now
from models.drafts import Draft
from models.events import Changes, LiveEvent, UpToDate, stored_after
from models.sessions import Session
from services.access import Caller
from services.drafts import Drafts
from services.errors import Code, Refusal, not_found
from services.events import moved_heads, read_log
from services.ports import EventBatches, Shortcut
from services.standing import Standing
from subscriptions.feed import Feed
from subscriptions.watcher import Watcher

CHECK_SECONDS = 1


class Hub:
    def __init__(self, db: Queries, bus: Bus, tasks: Tasks, drafts: Drafts) -> None:
        self._db = db
        self._tasks = tasks
        self._drafts = drafts
        self._feeds: dict[str, Feed] = {}
        self._watching: dict[Watcher, str] = {}  # with its session, whether or not it has a feed
        # Heads heard in the last second or two: a commit can fall between a read and its join.
        self._heard: dict[str, int] = {}
        self._heard_before: dict[str, int] = {}
        self._replays: dict[object, asyncio.Task[list[LiveEvent]]] = {}  # being read
        self._closed = False
        bus.on(Changes, self._on_changes)
        bus.on(Draft, self._on_draft)
        bus.on(Reconnected, self._on_reconnected)
        tasks.every(CHECK_SECONDS, self._check)

    async def follow(
        self,
        caller: Caller,
        session: Session,
        after_seq: int,
        *,
        announce: bool,
        known: Changes | None = None,
        shortcut: Shortcut | None = None,
    ) -> EventBatches:
        with self.guarded(caller, session.id) as watcher:
            feed = self._feeds.get(session.id)
            if feed is None:
                feed = self._feeds[session.id] = Feed(self._db, self._tasks, self._drafts, session)
            elif feed.session.revision > session.revision:
                session = feed.session
            watcher.joined_at, watcher.shortcut = session.seq, shortcut
            feed.attach(watcher, session)
            feed.expect(max(self._heard.get(session.id, 0), self._heard_before.get(session.id, 0)))
            try:
                if known:
                    yield stored_after(known, after_seq)
                    after_seq = known.session.seq
                while after_seq < session.seq:
                    page = await asyncio.shield(self._replay(session, after_seq))
                    if watcher.ending:
                        raise watcher.ending
                    yield page
                    after_seq += len(page)
                if announce:
                    yield [UpToDate(session)]
                feed.go_live(watcher)
                while True:
                    yield await watcher.take()
            finally:
                feed.detach(watcher)
                if not feed.watchers:
                    del self._feeds[session.id]

    def _replay(self, session: Session, after_seq: int) -> asyncio.Task[list[LiveEvent]]:
        """Those who come back together, as after a restart, share the reading and rendering."""

        async def read() -> list[LiveEvent]:
            try:
                return stored_after(await read_log(self._db, session, after_seq), after_seq)
            finally:
                del self._replays[page]

        if (page := (session.id, session.revision, after_seq)) not in self._replays:
            self._replays[page] = self._tasks.start(read())
        return self._replays[page]

    @contextmanager
    def guarded(self, caller: Caller, session_id: str) -> Iterator[Watcher]:
        """A watcher that is ended with the caller's access, their credential, or this server."""
        if self._closed:
            raise _shutting_down()
        watcher = Watcher(caller, joined_at=0)
        self._watching[watcher] = session_id
        expiry = _end_at_expiry(watcher)
        try:
            yield watcher
        finally:
            if expiry:
                expiry.cancel()
            del self._watching[watcher]

    def close(self) -> None:
        """Tell every subscriber to come back, here or to another server."""
        self._closed = True
        for watcher in self._watching:
            watcher.end(_shutting_down())

    def _on_changes(self, changes: Changes) -> None:
        session = changes.session
        self._heard[session.id] = max(session.seq, self._heard.get(session.id, 0))
        if feed := self._feeds.get(session.id):
            feed.on_changes(changes)

    def _on_draft(self, news: Draft) -> None:
        if feed := self._feeds.get(news.session_id):
            feed.on_draft(news)

    def _on_reconnected(self, _: Reconnected) -> None:
        self._tasks.spawn(self._check())
        for feed in self._feeds.values():
            feed.want_draft(anyway=True)

    async def _check(self) -> None:
        """Asks Postgres, so that it holds with the bus down: what is new, and who may see it."""
        self._heard_before, self._heard = self._heard, {}
        if not self._watching:
            return
        watchers, session_ids = list(self._watching), list(self._watching.values())
        callers = [watcher.caller for watcher in watchers]
        seqs = [feed.seq if feed else None for feed in map(self._feeds.get, session_ids)]
        moved = await moved_heads(self._db, session_ids, [each.member_id for each in callers], seqs)
        standing = await Standing.of(self._db, callers)
        for watcher in () if standing.is_unchanged else watchers:
            if ending := standing.ending(watcher.caller):
                watcher.end(ending)
        for place, head in moved:
            if head is None:
                watchers[place].end(not_found("session"))
            elif feed := self._feeds.get(session_ids[place]):
                feed.expect(head)
        for feed in self._feeds.values():
            feed.want_draft()


def _end_at_expiry(watcher: Watcher) -> asyncio.TimerHandle | None:
    if watcher.caller.expires_at is None:
        return None
    message = "The access token has expired. Subscribe again at your last seq, with a new one."
    seconds = (watcher.caller.expires_at - now()).total_seconds()
    return asyncio.get_running_loop().call_later(
        seconds, watcher.end, Refusal(Code.TOKEN_EXPIRED, message)
    )


def _shutting_down() -> Refusal:
    return Refusal(Code.SHUTTING_DOWN, "The server is stopping. Subscribe again at your last seq.")
