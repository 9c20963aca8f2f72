"""The utility model: one call for a side job, outside any turn."""

import asyncio
from collections.abc import Callable

from sqlalchemy import insert

from engine.providers.base import Entry, Prompt, ProviderError
from engine.steps import Attempt, Steps
from models.messages import FinishReason
from models.parts import Channel, TextPart, text_of
from models.sessions import Session
from models.tokens import Usage
from models.turns import usage
from services.access import Caller
from services.context import Context
from services.definition_lists import config_at
from services.errors import Code, Refusal
from services.ports import SideAnswer, SideJob
from services.turns.commit import commit, whole
from services.turns.edit import Edit
from services.turns.steps import add_call, call_row, record_call
from services.usage.budgets import require_room

ASSUMED_CONTEXT_TOKENS = 4096  # of a model whose size is unknown, which is often a small local one
MAX_OUTPUT_TOKENS = 4096
_INSTRUCTION_TOKENS = 400
BYTES_A_TOKEN = 2.5  # fewer than in prose, since the entries are often JSON


class UtilityModel:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    async def room(self, ctx: Context, session: Session) -> int:
        reads, _ = await sizes(ctx, await _model_of(ctx, session))
        return int(reads * BYTES_A_TOKEN)

    async def call(
        self,
        ctx: Context,
        caller: Caller,
        session: Session,
        job: SideJob,
        on_text: Callable[[str], None] | None = None,
    ) -> SideAnswer:
        model = await _model_of(ctx, session)
        await require_room(ctx, caller, model)
        _, writes = await sizes(ctx, model)
        entries = [Entry(role, [TextPart(text)]) for role, text in job.entries]
        prompt = Prompt(job.instructions, entries, cache_key=session.id, max_output_tokens=writes)
        try:
            attempt = await side_call(
                self._steps, ctx, caller, session, [model], prompt, job.seconds, on_text
            )
        except ProviderError as error:
            raise unavailable("The utility model", error) from None
        return SideAnswer(text_of(attempt.parts), model)


async def side_call(
    steps: Steps,
    ctx: Context,
    caller: Caller,
    session: Session,
    models: list[str],
    prompt: Prompt,
    seconds: float,
    on_text: Callable[[str], None] | None,
) -> Attempt:
    """An attempt that gave an answer, or else a ProviderError. Each one's usage is recorded."""

    def pass_on(channel: Channel, text: str) -> None:
        if on_text and channel == "text":
            on_text(text)

    retries = steps.retries(models)
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        attempt, limit = Attempt("", retries.model), asyncio.timeout_at(deadline)
        try:
            await steps.make(attempt, prompt, retries.wait, pass_on, limit)
        except TimeoutError:
            reason = f"It did not finish in {seconds:g} seconds."
            raise ProviderError("PROVIDER_TIMEOUT", reason, retryable=True) from None
        finally:
            await whole(ctx, _record(ctx, caller, session, attempt))
        text = text_of(attempt.parts)
        if attempt.error is None:
            if attempt.finish == FinishReason.REFUSED or not text.strip():
                raise ProviderError("PROVIDER_REFUSED", "It gave no answer.")
            return attempt
        if (on_text and text) or not retries.after(attempt.error):
            raise attempt.error


async def _model_of(ctx: Context, session: Session) -> str:
    chosen = ctx.catalog.utility or session.model
    if chosen is None and session.definition_id:
        chosen = (await config_at(ctx.db, session.definition_id, session.version)).model
    return ctx.catalog.current(chosen or ctx.catalog.default)


async def sizes(ctx: Context, model: str) -> tuple[int, int]:
    """The tokens of the entries, and of the answer."""
    context = (await ctx.catalog.describe(model)).context_tokens or ASSUMED_CONTEXT_TOKENS
    writes = min(MAX_OUTPUT_TOKENS, context // 4)
    return max(context - writes - _INSTRUCTION_TOKENS, writes), writes


async def _record(ctx: Context, caller: Caller, session: Session, attempt: Attempt) -> None:
    if used := attempt.usage:
        await record_usage(ctx, caller, session, attempt.model, used, attempt.duration_ms)


async def record_usage(
    ctx: Context,
    caller: Caller,
    session: Session,
    model: str,
    used: Usage,
    duration_ms: int,
    turn_id: str | None = None,
) -> None:
    """For a call that is no step. It counts for the turn, and its run, while that is open."""
    call = call_row(session, caller.member_id, model, used, duration_ms)

    def count(edit: Edit) -> None:
        if edit.turn and edit.turn.id == turn_id:
            record_call(edit, model, used, duration_ms, aside=True)
        else:
            add_call(edit, call, used)

    try:
        await commit(ctx, None, session.id, count)
    except Refusal:  # the session has been purged meanwhile, and the call is still owed
        await ctx.db.run(insert(usage).values(call.model_dump()))


def unavailable(who: str, error: ProviderError) -> Refusal:
    message = f"{who} failed: {error.message}"
    return Refusal(Code.UNAVAILABLE, message, reason=error.code, retryable=error.retryable)
