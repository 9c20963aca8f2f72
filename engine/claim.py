"""One process's hold on one attempt of a turn: fenced commits, and interruptions."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from infra.database import DatabaseUnavailable
from models.turns import Turn
from services.context import Context
from services.drafts import DraftWriter
from services.turns.commit import Decision, commit
from services.turns.edit import Edit, State
from services.turns.setup import Setup

T = TypeVar("T")

RETRY_SECONDS = 0.25


class Fenced(Exception):
    """The turn has ended, or has another owner."""


class Interrupted(Exception):
    """Someone has stopped the turn, or this process is leaving."""


class Claim:
    def __init__(self, ctx: Context, state: State, is_held: Callable[[], bool]) -> None:
        assert state.turn is not None
        self.ctx = ctx
        self.state = state
        self.turn: Turn = state.turn
        self.epoch = state.session.epoch
        self.writer = DraftWriter(ctx.bus, is_held)
        self.stopping = state.turn.stop_requested_at is not None
        self.leaving = False
        self.ahead: Awaitable[Setup | None] | None = None  # for its first step
        self._is_held = is_held
        self._at_once = self.stopping
        self._scope: asyncio.Timeout | None = None
        self._finish_first = False

    def stop(self) -> None:
        self.stopping = self._at_once = True
        self._interrupt()

    def leave(self, *, at_once: bool) -> None:
        self.leaving = True
        self._at_once |= at_once
        self._interrupt()

    @asynccontextmanager
    async def interruptible(self, *, finish_first: bool = False) -> AsyncIterator[None]:
        """Only such a block is interrupted. With `finish_first`, a leaving process waits for it."""
        self._finish_first = finish_first
        if self._must_interrupt():
            raise Interrupted
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self._must_interrupt():
                raise Interrupted from None
            raise
        finally:
            self._scope = None

    async def confirmed(self) -> None:
        """After a freeze, wait for the renewal that says whether the turn is still ours."""
        while not self._is_held():  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)

    async def commit(self, decide: Decision) -> None:
        """Raises Fenced once the turn is no longer ours, even if this commit is what ended it.

        A commit whose answer is lost is tried again, so `decide` must be harmless to repeat, or
        else drop the draft, which shows that it has landed.
        """
        step_seq = self.state.session.step_seq

        def fenced(edit: Edit) -> None:
            if edit.session.epoch != self.epoch:
                raise Fenced
            if edit.session.step_seq == step_seq:
                decide(edit)

        edit = await patiently(lambda: commit(self.ctx, None, self.state, fenced))
        if edit.turn is None or edit.session.epoch != self.epoch:
            raise Fenced
        self.state, self.turn = edit.after, edit.turn
        if self.turn.stop_requested_at:
            self.stop()

    def _must_interrupt(self) -> bool:
        return self._at_once or (self.leaving and not self._finish_first)

    def _interrupt(self) -> None:
        if self._scope and self._must_interrupt():
            self._scope.reschedule(0)
            self._scope = None


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Outwait a database outage, so that an answer that has been paid for is not lost."""
    while True:
        try:
            return await work()
        except DatabaseUnavailable:
            await asyncio.sleep(RETRY_SECONDS)
