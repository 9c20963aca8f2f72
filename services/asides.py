"""Asides: a question about a conversation, whose answer joins no transcript."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from models.messages import FinishReason
from models.sessions import Session
from services.access import Caller
from services.context import Context
from services.errors import invalid, too_large
from services.ports import Exchange
from services.sessions import require_agent
from services.turns.commit import commit
from services.turns.edit import Edit
from services.turns.people import require_owner
from services.usage.budgets import require_conversations

MAX_EXCHANGES = 20
MAX_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    finish_reason: FinishReason | None = None  # only on the last


def check_exchange(prefix: str, exchange: Exchange) -> None:
    if not exchange.question.strip():
        raise invalid(f"{prefix}question", "must not be blank")
    for field, text in (("question", exchange.question), ("answer", exchange.answer)):
        if len(text) > MAX_CHARACTERS:
            raise too_large(prefix + field, f"{MAX_CHARACTERS:,} characters")


async def session_to_branch(ctx: Context, caller: Caller, session_id: str) -> Session:
    """The caller's own session, whose agent still answers them. Nothing is written."""

    def check(edit: Edit) -> None:
        require_owner(edit.session, caller)
        require_agent(edit.before)

    caller.person()
    require_conversations(ctx)
    return (await commit(ctx, caller, session_id, check)).session


async def aside(
    ctx: Context, caller: Caller, session_id: str, earlier: Sequence[Exchange], question: str
) -> AsyncGenerator[Piece, None]:
    check_exchange("", Exchange(question, ""))
    if len(earlier) > MAX_EXCHANGES:
        raise too_large("earlier", f"{MAX_EXCHANGES} exchanges")
    for index, exchange in enumerate(earlier):
        check_exchange(f"earlier.{index}.", exchange)
    session = await session_to_branch(ctx, caller, session_id)
    unsent: list[str] = []
    news = asyncio.Event()

    def hear(text: str) -> None:
        unsent.append(text)
        news.set()

    guard = ctx.tasks.start(_until_ended(ctx, caller, session))
    answer = ctx.tasks.start(ctx.asides.answer(ctx, caller, session, earlier, question, hear))
    for task in (guard, answer):
        task.add_done_callback(lambda _: news.set())
    try:
        while True:
            await news.wait()
            news.clear()
            if guard.done():
                guard.result()
            if unsent:
                text = "".join(unsent)
                unsent.clear()
                yield Piece(text)
            if answer.done() and not unsent:
                yield Piece("", answer.result())
                return
    finally:
        guard.cancel()
        answer.cancel()


async def _until_ended(ctx: Context, caller: Caller, session: Session) -> None:
    """Raises what would end any stream of this session: lost access, an expired token, a stop."""
    async with aclosing(ctx.follower.follow(caller, session, session.seq, announce=False)) as feed:
        async for _ in feed:
            pass
