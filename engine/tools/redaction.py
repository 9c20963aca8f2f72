"""Takes secrets out of whatever a tool's call ends in, and only then shortens it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from engine.claim import patiently
from engine.tools.base import Handler, Invocation, NoAnswer, Outcome
from models.tools import ToolCallState
from services.errors import Refusal
from services.secrets.layers import Layer
from services.secrets.masking import masked, spellings
from services.secrets.reach import secrets_around
from services.secrets.stock import NOTHING


async def redacted(invocation: Invocation, handler: Handler) -> Outcome:
    """The secrets are read first, so one that is changed or deleted meanwhile is still known."""
    around = await patiently(lambda: secrets_around(invocation.ctx, invocation.scene))
    layers, started = [each for each in around if each is not NOTHING], time.time()

    async def cleaned(value: Any, more: Sequence[str] = ()) -> Any:
        if not layers and not more:
            return value
        return await asyncio.to_thread(_cleaned, value, layers, more, started)

    try:
        outcome = await handler(invocation)
        result = await cleaned(outcome.result, outcome.secrets)
        shown = outcome.shorten(result) if outcome.shorten else result
    except Refusal as refusal:
        return Outcome(await cleaned(refusal.message), ToolCallState.FAILED)
    except NoAnswer as error:
        raise NoAnswer(await cleaned(str(error))) from None
    return replace(outcome, result=shown, secrets=(), shorten=None)


def _cleaned(value: Any, layers: Sequence[Layer], more: Sequence[str], started: float) -> Any:
    instants = (started, time.time())
    codes = [code for layer in layers for at in instants for code in layer.recent_codes(at)]
    sought = spellings(more).union(codes, *(layer.spellings for layer in layers))
    return masked(msgspec.to_builtins(value), sought)
