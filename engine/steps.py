"""One step's model call, with its retries and fallback models."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from engine.attachments import Attachments
from engine.claim import Claim, Interrupted
from engine.providers.base import Prompt, ProviderError, Reply
from engine.providers.client import Providers
from models.base import new_id
from models.messages import FinishReason, Message
from models.parts import Channel, Part
from models.tokens import Usage
from services.model_catalog import ModelCatalog
from services.monitoring.monitor import Monitor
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


class Retries:
    """Which model to try next, and how long to wait first."""

    def __init__(self, models: list[str], first_seconds: float) -> None:
        self.model, *self._fallbacks = models
        self.wait = 0.0
        self._first_seconds = first_seconds
        self._count = 0

    def after(self, error: ProviderError) -> tuple[str, str] | None:
        """The code and text of a notice if there is to be another attempt."""
        backoff = self._first_seconds * (1 << self._count) * random.uniform(1, 1.25)
        self.wait = max(backoff, error.retry_after or 0)
        if error.retryable and self._count < RETRIES and self.wait <= MAX_RETRY_AFTER_SECONDS:
            self._count += 1
            return "PROVIDER_RETRY", f"Trying {self.model} again: {error.message}"
        if self._fallbacks and (error.retryable or error.code in _ANOTHER_MODEL_MAY_WORK):
            self.model, self._count, self.wait = self._fallbacks.pop(0), 0, 0
            return "MODEL_FALLBACK", f"Trying {self.model} instead: {error.message}"
        return None


class Steps:
    def __init__(
        self,
        providers: Providers,
        catalog: ModelCatalog,
        attachments: Attachments,
        first_retry_seconds: float,
        monitor: Monitor,
    ) -> None:
        self._providers = providers
        self._catalog = catalog
        self.attachments = attachments
        self._first_retry_seconds = first_retry_seconds
        self._monitor = monitor

    async def run(
        self, claim: Claim, models: list[str], prompt: Prompt, *, aside: bool = False
    ) -> Attempt:
        """The last attempt, which is not stored yet."""
        message_id, retries = new_id("msg"), self.retries(models)
        on_text = (lambda *_: None) if aside else claim.writer.add
        claim.writer.begin_step(claim.state.session, message_id)
        while True:
            attempt = Attempt(message_id, retries.model, aside)
            await self.make(attempt, prompt, retries.wait, on_text, claim.interruptible())
            if not (notice := attempt.error and retries.after(attempt.error)):
                return attempt
            await self._start_again(claim, attempt, *notice)

    def retries(self, models: list[str]) -> Retries:
        return Retries(models, self._first_retry_seconds)

    async def make(
        self,
        attempt: Attempt,
        prompt: Prompt,
        wait: float,
        on_text: Callable[[Channel, str], None],
        limit: AbstractAsyncContextManager[object],
    ) -> None:
        """Fills `attempt` in, even if it is cancelled or `limit` raises."""
        reply, began = Reply(on_text), None
        try:
            async with limit:
                if wait:
                    await asyncio.sleep(wait)
                if problem := self._catalog.problem(attempt.model):
                    raise ProviderError("MODEL_UNAVAILABLE", problem)
                prompt = await self.attachments.resolve(prompt, attempt.model)
                began = time.monotonic()
                await self._providers.complete(attempt.model, prompt, reply)
        except Interrupted:
            pass
        except ProviderError as error:
            attempt.error = error
        finally:
            if began is not None:
                seconds = time.monotonic() - began
                attempt.duration_ms = round(seconds * 1000)
                await self._read(attempt, prompt, reply)
                has_calls = any(part.type == "tool_call" for part in attempt.parts)
                self._monitor.model_called(
                    attempt.model,
                    attempt.usage or Usage(),
                    "tool_calls" if has_calls else attempt.finish,
                    attempt.error.code if attempt.error else None,
                    seconds,
                    reply.first_output_at and reply.first_output_at - began,
                )

    async def _read(self, attempt: Attempt, prompt: Prompt, reply: Reply) -> None:
        if reply.finish and not attempt.error:  # even if a stop came while usage was awaited
            attempt.finish = FinishReason(reply.finish)
        whole = attempt.finish != FinishReason.INTERRUPTED
        attempt.parts = [part for part in reply.parts() if whole or part.type != "tool_call"]
        attempt.usage = reply.usage(prompt)
        if reply.accepted:
            attempt.usage = await self._catalog.priced(attempt.model, attempt.usage)

    async def _start_again(self, claim: Claim, failed: Attempt, code: str, text: str) -> None:
        def report(edit: Edit) -> None:
            failed.record(edit)
            restart_step(edit, code, text)

        await claim.commit(report)
        claim.writer.begin_step(claim.state.session, failed.message_id)
        if failed.parts and not failed.aside:
            claim.writer.add("text", "")  # takes the failed attempt's text off the screen
