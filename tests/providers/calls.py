"""Shorthand for calling a model in tests."""

import asyncio
import json

import pytest

from engine.providers.base import Entry, Prompt, ProviderError, Reply, ToolResult, ToolSpec
from models.parts import TextPart, text_of
from tests.support.model_server import Raw

CHAT = "openai:test-model"
RESPONSES = "openai-responses:gpt-6.2-sol"
ANTHROPIC = "anthropic:claude-sonnet-5-6"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [ToolSpec("weather", "The weather in a city.", SCHEMA), ToolSpec("time", "", SCHEMA)]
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

    @property
    def calls(self):
        return [(part.name, part.arguments) for part in self.parts() if part.type == "tool_call"]

    def matches_its_deltas(self):
        def spelt(pieces):
            return [(channel, letter) for channel, text in pieces for letter in text]

        said = [(part.type, part.text) for part in self.parts() if part.type != "tool_call"]
        return spelt(self.deltas) == spelt(said)


def user(text):
    return Entry("user", [TextPart(text)])


def step(reply, model, *results):
    """The reply as an entry, with results for its first calls."""
    ids = [part.call_id for part in reply.parts() if part.type == "tool_call"]
    return Entry(
        "assistant", reply.parts(), model, dict(zip(ids, map(ToolResult, results), strict=False))
    )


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


async def fail(providers, model, *entries, **options):
    reply = Heard()
    with pytest.raises(ProviderError) as caught:
        await providers.complete(model, prompt(*entries, **options), reply)
    assert reply.matches_its_deltas()
    return caught.value, reply
