"""One step's model call, with its retries and fallback models."""

import asyncio
import random
import time
from dataclasses import dataclass, field

from engine.claim import Claim, Interrupted
from engine.providers.base import Prompt, ProviderError, Reply
from engine.providers.client import Providers
from models.base import new_id
from models.messages import FinishReason, Message
from models.parts import Part
from models.tokens import Usage
from services.turns.edit import Edit
from services.turns.steps import record_call, restart_step, store_step

RETRIES = 3
MAX_RETRY_AFTER_SECONDS = 60
_ANOTHER_MODEL_MAY_WORK = ("PROVIDER_QUOTA_EXHAUSTED", "MODEL_UNAVAILABLE")


@dataclass(slots=True)
class Attempt:
    """What came of one call to one model."""

    message_id: str
    model: str
    aside: bool = False  # no part of the conversation, so nobody sees it being written
    parts: list[Part] = field(default_factory=list)
    finish: FinishReason = FinishReason.INTERRUPTED
    error: ProviderError | None = None
    usage: Usage | None = None  # None if no call was made
    duration_ms: int = 0

    def record(self, edit: Edit) -> None:
        if self.usage:
            record_call(edit, self.model, self.usage, self.duration_ms, aside=self.aside)

    def store(self, edit: Edit) -> Message | None:
        """Text that people have seen is kept, even if the call did not finish."""
        self.record(edit)
        if not self.parts:
            return None
        return store_step(edit, self.message_id, self.parts, self.model, self.finish)


class Steps:
    def __init__(self, providers: Providers, first_retry_seconds: float) -> None:
        self._providers = providers
        self._first_retry_seconds = first_retry_seconds

    async def run(
        self, claim: Claim, models: list[str], prompt: Prompt, *, aside: bool = False
    ) -> Attempt:
        """The last attempt, which is not stored yet."""
        message_id, (model, *fallbacks) = new_id("msg"), models
        retries, wait = 0, 0.0
        claim.writer.begin_step(claim.state.session, message_id)
        while True:
            attempt = await self._attempt(claim, Attempt(message_id, model, aside), prompt, wait)
            if (error := attempt.error) is None:
                return attempt
            wait = max(self._backoff(retries), error.retry_after or 0)
            if error.retryable and retries < RETRIES and wait <= MAX_RETRY_AFTER_SECONDS:
                retries += 1
                notice = "PROVIDER_RETRY", f"Trying {model} again: {error.message}"
            elif fallbacks and (error.retryable or error.code in _ANOTHER_MODEL_MAY_WORK):
                model, retries, wait = fallbacks.pop(0), 0, 0
                notice = "MODEL_FALLBACK", f"Trying {model} instead: {error.message}"
            else:
                return attempt
            await self._start_again(claim, attempt, *notice)

    def _backoff(self, retries: int) -> float:
        return self._first_retry_seconds * (1 << retries) * random.uniform(1, 1.25)

    async def _attempt(
        self, claim: Claim, attempt: Attempt, prompt: Prompt, wait: float
    ) -> Attempt:
        reply, began = Reply((lambda *_: None) if attempt.aside else claim.writer.add), None
        try:
            async with claim.interruptible():
                if wait:
                    await asyncio.sleep(wait)
                if problem := claim.ctx.catalog.problem(attempt.model):
                    raise ProviderError("MODEL_UNAVAILABLE", problem)
                began = time.monotonic()
                await self._providers.complete(attempt.model, prompt, reply)
        except Interrupted:
            pass
        except ProviderError as error:
            attempt.error = error
        if reply.finish and not attempt.error:  # even if a stop came while usage was awaited
            attempt.finish = FinishReason(reply.finish)
        if began is not None:
            attempt.duration_ms = round((time.monotonic() - began) * 1000)
            whole, usage = attempt.finish != FinishReason.INTERRUPTED, reply.usage(prompt)
            attempt.parts = [part for part in reply.parts() if whole or part.type != "tool_call"]
            if reply.accepted:
                usage = await claim.ctx.catalog.priced(attempt.model, usage)
            attempt.usage = usage
        return attempt

    async def _start_again(self, claim: Claim, failed: Attempt, code: str, text: str) -> None:
        def report(edit: Edit) -> None:
            failed.record(edit)
            restart_step(edit, code, text)

        await claim.commit(report)
        claim.writer.begin_step(claim.state.session, failed.message_id)
        if failed.parts and not failed.aside:
            claim.writer.add("text", "")  # takes the failed attempt's text off the screen
