"""One process's hold on one attempt of a turn: fenced commits, and stopping."""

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

T = TypeVar("T")

DATABASE_RETRY_SECONDS = 0.25


class Fenced(Exception):
    """The turn has ended, or has another owner."""


class Stopped(Exception):
    """Someone asked for the turn to stop."""


class Claim:
    def __init__(self, ctx: Context, state: State, writer: DraftWriter) -> None:
        assert state.turn is not None
        self.ctx = ctx
        self.state = state
        self.turn: Turn = state.turn
        self.epoch = state.session.epoch
        self.writer = writer
        self._stopping = state.turn.stop_requested_at is not None
        self._scope: asyncio.Timeout | None = None

    def stop(self) -> None:
        if self._scope and not self._stopping:
            self._scope.reschedule(0)
        self._stopping = True

    @asynccontextmanager
    async def stoppable(self) -> AsyncIterator[None]:
        """A stop interrupts this block, and no other, with `Stopped`."""
        if self._stopping:
            raise Stopped
        try:
            async with asyncio.timeout(None) as self._scope:
                yield
        except TimeoutError:
            if self._stopping:
                raise Stopped from None
            raise
        finally:
            self._scope = None

    async def commit(self, decide: Decision) -> None:
        """`decide` must drop the draft, which is how a repeat knows that it has landed."""
        step_seq = self.state.session.step_seq

        def fenced(edit: Edit) -> None:
            if edit.session.epoch != self.epoch:
                raise Fenced
            if edit.session.step_seq == step_seq:
                decide(edit)

        edit = await patiently(lambda: commit(self.ctx, None, self.state, fenced))
        self.state = edit.after


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Outwait a database outage, so that an answer that has been paid for is not lost."""
    while True:
        try:
            return await work()
        except DatabaseUnavailable:
            await asyncio.sleep(DATABASE_RETRY_SECONDS)
