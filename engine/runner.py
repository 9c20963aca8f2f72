"""Keeps the turns running in this process equal to those that the database says are its own."""

import asyncio
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from engine.claim import Claim
from engine.turn_loop import TurnLoop
from infra.jobs import Handler, work
from models.events import Changes
from models.jobs import RunTurn
from services.context import Context
from services.drafts import SAVE_SECONDS, Drafts
from services.lease import RENEW_SECONDS, Lease, OpenTurn
from services.recovery import recover, take_from_queue
from services.turns.edit import Beginning, Edit, State
from services.turns.setup import Setup

SWEEP_SECONDS = 1
WRITES_GRACE_SECONDS = 8  # within the 10 that Docker gives before it kills
HAND_OVER_SECONDS = 1


class TurnRunner:
    def __init__(self, ctx: Context, lease: Lease, drafts: Drafts, loop: TurnLoop) -> None:
        self._ctx = ctx
        self._tasks = ctx.tasks
        self._lease = lease
        self._drafts = drafts
        self._loop = loop
        self._running: dict[str, tuple[Claim, asyncio.Task[object]]] = {}  # by session
        self._unattended: set[OpenTurn] = set()
        self._ahead = WeakKeyDictionary[Edit, asyncio.Task[Setup | None]]()
        self._grace_ends = 0.0

    def start(self) -> None:
        self._ctx.bus.on(Beginning, self._read_ahead)
        self._ctx.bus.on(Edit, self._on_own_commit)
        self._ctx.bus.on(Changes, self._on_changes)
        self._tasks.every(RENEW_SECONDS, self._renew)
        self._tasks.every(SWEEP_SECONDS, self._sweep)
        self._tasks.every(SAVE_SECONDS, self._save_drafts)
        ctx = self._ctx
        turns = Handler(RunTurn, partial(take_from_queue, ctx))
        if ctx.slots.limit:
            self._tasks.spawn(work(ctx.db, ctx.tasks, [turns], ctx.slots.room))

    def leave(self) -> None:
        """Take no more turns, and hand over those that are running, once their writes are done."""
        if not self._ctx.slots.closed:
            self._ctx.slots.closed = True
            self._grace_ends = asyncio.get_running_loop().time() + WRITES_GRACE_SECONDS
            for claim, _ in self._running.values():
                claim.leave(at_once=False)
            self._tasks.spawn(self._end_grace())

    async def drain(self) -> None:
        """What is left after this, because Postgres is down, is recovered as after a crash."""
        self.leave()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._grace_ends + HAND_OVER_SECONDS):
                while self._ctx.slots.taken:  # noqa: ASYNC110 (it counts turns about to begin, too)
                    await asyncio.sleep(0.01)

    async def _end_grace(self) -> None:
        await asyncio.sleep(WRITES_GRACE_SECONDS)
        for claim, _ in self._running.values():
            claim.leave(at_once=True)

    def _read_ahead(self, beginning: Beginning) -> None:
        """While Postgres commits. If the write loses a race, this goes with its edit."""
        self._ahead[beginning.edit] = self._tasks.start(self._loop.read_ahead(beginning.edit))

    def _on_own_commit(self, edit: Edit) -> None:
        claimed = edit.session.epoch != edit.before.session.epoch
        if claimed and edit.turn and edit.turn.worker_id == self._ctx.bus.process_id:
            self._begin(edit.after, self._ahead.pop(edit, None))

    def _on_changes(self, changes: Changes) -> None:
        if running := self._running.get(changes.session.id):
            claim = running[0]
            if changes.session.epoch > claim.epoch:
                self._drop(claim)
            elif (turn := changes.turns.get(claim.turn.id)) and turn.stop_requested_at:
                claim.stop()

    def _begin(self, state: State, ahead: asyncio.Task[Setup | None] | None) -> None:
        session_id = state.session.id
        if earlier := self._running.get(session_id):
            if earlier[0].epoch >= state.session.epoch:
                return
            self._drop(earlier[0])
        claim = Claim(self._ctx, state, self._lease.is_held)
        claim.ahead = ahead
        if self._ctx.slots.closed:
            claim.leave(at_once=False)
        self._ctx.slots.taken += 1
        self._drafts.writers[session_id] = claim.writer
        self._running[session_id] = claim, self._tasks.spawn(self._run(claim))

    async def _run(self, claim: Claim) -> None:
        monitor, turn = self._ctx.monitor, claim.turn
        try:
            monitor.attempt_began(claim.state.session, turn)
            await self._loop.run(claim)
        finally:
            monitor.attempt_ended(turn)
            self._forget(claim)

    def _drop(self, claim: Claim) -> None:
        if task := self._forget(claim):
            task.cancel()

    def _forget(self, claim: Claim) -> asyncio.Task[object] | None:
        session_id = claim.turn.session_id
        if session_id not in self._running or self._running[session_id][0] is not claim:
            return None
        self._ctx.slots.taken -= 1
        del self._drafts.writers[session_id]
        return self._running.pop(session_id)[1]

    async def _renew(self) -> None:
        """Also makes up for every signal that was lost: stops, takeovers, and our own claims."""
        claims = {(claim.turn.id, claim.turn.attempt): claim for claim, _ in self._running.values()}

        def reconcile(ours: list[OpenTurn]) -> None:
            unattended = set()
            for turn in ours:
                if claim := claims.pop((turn.id, turn.attempt), None):
                    if turn.stopping:
                        claim.stop()
                else:
                    unattended.add(turn)
            for claim in claims.values():
                self._drop(claim)
            # Once could be a turn that has only just begun. Twice, its commit's answer was lost.
            for turn in unattended & self._unattended:
                self._tasks.spawn(recover(self._ctx, turn))
            self._unattended = unattended

        await self._lease.renew(reconcile)

    async def _save_drafts(self) -> None:
        if self._lease.is_held():  # else they may be of turns that have another owner by now
            await self._drafts.save()

    async def _sweep(self) -> None:
        await asyncio.gather(*(recover(self._ctx, t) for t in await self._lease.lapsed_turns()))
