"""Shorthand for calling a model in tests."""

import asyncio
import json

import pytest

from engine.providers.base import Entry, Prompt, ProviderError, Reply
from models.parts import TextPart, text_of
from tests.support.model_server import Raw

CHAT = "openai:test-model"
RESPONSES = "openai-responses:gpt-6.2-sol"
ANTHROPIC = "anthropic:claude-sonnet-5-6"
each_format = pytest.mark.parametrize("model", [CHAT, RESPONSES, ANTHROPIC])


class Heard(Reply):
    """A reply that keeps what went to `on_text`."""

    def __init__(self):
        super().__init__(self._hear)
        self.deltas = []
        self.started = asyncio.Event()

    def _hear(self, channel, text):
        self.deltas.append((channel, text))
        self.started.set()

    @property
    def text(self):
        return text_of(self.parts())

    def matches_its_deltas(self):
        def spelt(pieces):
            return [(channel, letter) for channel, text in pieces for letter in text]

        return spelt(self.deltas) == spelt((part.type, part.text) for part in self.parts())


def user(text):
    return Entry("user", [TextPart(text)])


def prompt(*entries, instructions="Be brief.", **options):
    return Prompt(instructions, entries or [user("Hi")], "ses_1", **options)


def raw(*events):
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


async def ask(providers, model, *entries, **options):
    reply = Heard()
    await providers.complete(model, prompt(*entries, **options), reply)
    assert reply.matches_its_deltas()
    return reply


async def fail(providers, model, *entries):
    reply = Heard()
    with pytest.raises(ProviderError) as caught:
        await providers.complete(model, prompt(*entries), reply)
    assert reply.matches_its_deltas()
    return caught.value, reply
