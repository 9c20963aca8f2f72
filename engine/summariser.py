"""Has the utility model fold messages into summaries, a piece at a time."""

from collections import deque
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from engine.claim import Interrupted
from engine.folding import Pieces, Unit, instructions, shortened, summary_of
from engine.history import Placed
from engine.providers.base import Entry, Prompt, ProviderError
from engine.steps import Attempt, Steps
from engine.utility import BYTES_A_TOKEN, sizes
from models.messages import FinishReason
from models.parts import TextPart, text_of
from models.summaries import Summary
from models.turns import Failure
from services.access import Caller
from services.context import Context
from services.errors import Refusal
from services.turns.commit import Decision
from services.turns.compaction import store_summary
from services.turns.edit import Edit
from services.turns.setup import Setup
from services.usage.allowances import as_failure
from services.usage.budgets import require_room

MAX_PIECE_BYTES = 400_000
MIN_PIECE_BYTES = 1500
MAX_SUMMARY_BYTES = 16_000
MIN_SUMMARY_BYTES = 1600
MIN_ANSWER_TOKENS = 256


class Outdated(Exception):
    """The transcript has been rewritten, or folded by someone else, since it was read."""


class FoldFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Sponsor(Protocol):
    """For whom a fold is made: a turn, or a request."""

    async def commit(self, decide: Decision) -> None: ...

    def limit(self) -> AbstractAsyncContextManager[object]:
        """Around each call of the model."""

    def charge(self, edit: Edit, attempt: Attempt) -> None: ...

    async def obstacle(self, setup: Setup, model: str) -> Failure | None: ...


@dataclass(slots=True)
class Fold:
    ctx: Context
    steps: Steps
    sponsor: Sponsor
    setup: Setup
    placed: list[Placed]
    folded_until: int = 0

    @property
    def model(self) -> str:
        catalog = self.ctx.catalog
        return catalog.current(catalog.utility) if catalog.utility else self.setup.models[0]

    async def run(self, units: list[Unit], room_tokens: float | None) -> None:
        """`room_tokens` is what the agent's model has for history. Raises Outdated, FoldFailed or
        Interrupted, and keeps the pieces that were done.
        """
        reads, writes = await sizes(self.ctx, self.model)
        room = max(min(int(reads * BYTES_A_TOKEN), MAX_PIECE_BYTES), MIN_PIECE_BYTES)
        # At four bytes a token, this is a quarter of the agent's room.
        allowed = max(int(room_tokens or MAX_SUMMARY_BYTES), MIN_SUMMARY_BYTES)
        self.folded_until = self.setup.session.folded_until
        pieces = self._pieces(units, room)
        while pieces.units:
            piece, most = pieces.next(room), min(allowed, MAX_SUMMARY_BYTES, room * 2 // 5)
            entries = [Entry("user", [TextPart(piece.data)])]
            prompt = Prompt(instructions(most), entries, self.setup.session.id, None, writes)
            attempt = await self._ask(prompt)
            text = shortened(text_of(attempt.parts).strip().encode(), most).decode()
            error = attempt.error
            if not error and text and attempt.finish in (FinishReason.STOP, FinishReason.LENGTH):
                summary = None
                if piece.until is not None:
                    summary = summary_of(self.setup, self.placed, piece.until, text, self.model)
                await self._store(attempt, summary)
                pieces.done(piece, text)
                continue
            await self._store(attempt, None)
            if not error and attempt.finish == FinishReason.INTERRUPTED:
                raise Interrupted
            if not (error and error.code == "CONTEXT_TOO_LONG" and room >= 2 * MIN_PIECE_BYTES):
                raise _failed(self.model, error)
            room, writes = room // 2, max(writes // 2, MIN_ANSWER_TOKENS)

    def _pieces(self, units: list[Unit], room: int) -> Pieces:
        """A summary that a larger model wrote may itself need folding in pieces."""
        so_far = self.setup.summary.text if self.setup.summary else ""
        if len(so_far.encode()) <= room // 2:
            return Pieces(so_far, deque(units))
        first = Unit(units[0].until, [Entry("system", [TextPart(so_far)]), *units[0].entries])
        return Pieces("", deque([first, *units[1:]]))

    async def _ask(self, prompt: Prompt) -> Attempt:
        """The last attempt, which is not charged yet."""
        session, retries = self.setup.session, self.steps.retries([self.model])
        try:
            payer = Caller(session.workspace_id, self.setup.member, frozenset(), credential_id="")
            await require_room(self.ctx, payer, self.model)
        except Refusal as refusal:
            raise FoldFailed(as_failure(refusal)) from None
        if failure := await self.sponsor.obstacle(self.setup, self.model):
            raise FoldFailed(failure)
        while True:
            attempt, limit = Attempt("", self.model, aside=True), self.sponsor.limit()
            await self.steps.make(attempt, prompt, retries.wait, lambda *_: None, limit)
            if not (attempt.error and retries.after(attempt.error)):
                return attempt
            await self._store(attempt, None)

    async def _store(self, attempt: Attempt, summary: Summary | None) -> None:
        expected, is_current = (self.setup.session.rewrites, self.folded_until, None), False

        def store(edit: Edit) -> None:
            nonlocal is_current
            session = edit.session
            is_current = (session.rewrites, session.folded_until, session.deleted_at) == expected
            self.sponsor.charge(edit, attempt)
            if is_current and summary:
                store_summary(edit, summary)

        await self.sponsor.commit(store)
        if not is_current:
            raise Outdated
        if summary:
            self.folded_until = summary.until_position


def _failed(model: str, error: ProviderError | None) -> FoldFailed:
    cause = error.message if error else "It gave no summary."
    reason = f"The utility model, {model}, could not summarise the earlier conversation: {cause}"
    return FoldFailed(Failure("COMPACTION_FAILED", reason, retryable=True))
