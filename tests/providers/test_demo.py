"""The demo model does what its own answer says it does."""

import re

import pytest

from engine.providers import demo
from infra.model_settings import DEMO_MODEL
from tests.providers.calls import ask, fail, user


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []

    async def record(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(demo, "sleep", record)
    return pauses


async def test_it_says_what_it_is_and_how_to_steer_it(server, providers):
    reply = await ask(providers, DEMO_MODEL, user("fail"), user("Where do I belong?"))
    assert DEMO_MODEL in reply.text
    assert "ANTIPHON_MODEL=ollama:name" in reply.text
    listed = re.findall(r"\*\*(\w+)\*\*", reply.text)
    assert listed == ["long", "slow", "reasoning", "markdown", "fail", "midway"]
    assert (reply.finish, server.requests) == ("stop", [])


async def test_words_combine(providers, pauses):
    reply = await ask(providers, DEMO_MODEL, user("Long Markdown, slowly, with reasoning"))
    assert [part.type for part in reply.parts()] == ["reasoning", "text"]
    assert "```python" in reply.text
    assert len(reply.deltas) > 1000
    assert set(pauses) == {0.2}


@pytest.mark.parametrize(("message", "wrote"), [("a failure", False), ("fail midway", True)])
async def test_it_fails_on_request(providers, message, wrote):
    error, reply = await fail(providers, DEMO_MODEL, user(message))
    assert (error.retryable, bool(reply.text)) == (False, wrote)


async def test_it_keeps_to_the_output_limit(providers):
    reply = await ask(providers, DEMO_MODEL, max_output_tokens=2)
    assert (reply.text, reply.finish) == ("I am ", "length")
