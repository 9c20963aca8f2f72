"""Answers an aside with the session's own agent, from what its next step would read."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.history import build_prompt
from engine.providers.base import Entry, Prompt, ProviderError, estimate_input
from engine.steps import Steps
from engine.utility import side_call, unavailable
from infra.tasks import sized
from models.messages import FinishReason
from models.parts import TextPart
from models.sessions import Session
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal
from services.ports import Exchange
from services.turns.setup import Setups, stand_in_turn
from services.usage.budgets import require_room

MAX_OUTPUT_TOKENS = 4000
SECONDS = 300
_TRUSTED_SHARE = 0.8  # of the room, since the size is an estimate
_ASIDE = (
    "<aside>\nThis question is about the conversation, and no part of it. Answer it briefly, in "
    "plain words, from what is above. You have no tools now, and do not go on with any task."
    "\n</aside>\n"
)
_LEFT_OUT = Entry(
    "user", [TextPart("(The start of this conversation is left out, since it is too long.)")]
)


class AsideModel:
    def __init__(self, setups: Setups, steps: Steps) -> None:
        self._setups = setups
        self._steps = steps

    async def answer(
        self,
        ctx: Context,
        caller: Caller,
        session: Session,
        earlier: Sequence[Exchange],
        question: str,
        on_text: Callable[[str], None],
    ) -> FinishReason:
        stand_in = stand_in_turn(session, caller.member_id)
        setup = await self._setups.read(session, stand_in, transcript=True)
        for model in setup.models:
            await require_room(ctx, caller, model)
        if setup.denial:
            raise Refusal(Code.INVALID_STATE, setup.denial.message)
        context = (await ctx.catalog.describe(setup.models[0])).context_tokens
        writes = min(MAX_OUTPUT_TOKENS, context // 4) if context else MAX_OUTPUT_TOKENS
        seen = await sized(len(setup.transcript), build_prompt, setup)
        seen = await self._steps.attachments.resolve(seen, setup.models[0])
        entries = [*seen.entries, *_entries(earlier, question)]
        whole = Prompt(seen.instructions, entries, seen.cache_key, max_output_tokens=writes)
        prompt = _within(whole, (context - writes) * _TRUSTED_SHARE) if context else whole
        has_spoken = False

        def pass_on(text: str) -> None:
            nonlocal has_spoken
            has_spoken = True
            on_text(text)

        while True:
            try:
                attempt = await side_call(
                    self._steps, ctx, caller, session, setup.models, prompt, SECONDS, pass_on
                )
                return attempt.finish
            except ProviderError as error:
                refused, size = error.code == "CONTEXT_TOO_LONG", estimate_input(prompt)
                prompt = _within(whole, size / 2) if refused and not has_spoken else prompt
                if estimate_input(prompt) >= size:
                    raise unavailable("The model", error) from None


def _entries(earlier: Sequence[Exchange], question: str) -> list[Entry]:
    entries = []
    for exchange in earlier:
        entries.append(Entry("user", [TextPart(_ASIDE), TextPart(exchange.question)]))
        entries.append(Entry("assistant", [TextPart(exchange.answer)]))
    return [*entries, Entry("user", [TextPart(_ASIDE), TextPart(question)])]


def _within(prompt: Prompt, tokens: float) -> Prompt:
    """Without as many of its oldest entries as it takes. The question always stays."""
    tokens -= estimate_input(replace(prompt, entries=[_LEFT_OUT]))
    for kept, entry in enumerate(reversed(prompt.entries)):
        tokens -= estimate_input(Prompt("", [entry], ""))
        if tokens < 0 and kept:
            return replace(prompt, entries=[_LEFT_OUT, *prompt.entries[-kept:]])
    return prompt
