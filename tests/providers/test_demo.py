"""The demo model does what its own answer says it does."""

import json
import re

import pytest

from engine.providers import demo
from engine.providers.base import Entry, ToolSpec
from infra.model_settings import DEMO_MODEL
from models.parts import TextPart
from tests.providers.calls import SCHEMA, ask, fail, step, user

NAMES = ["update_plan", "ask_questions", "publish_artifact", "demo_delete_note"]
TOOLS = [ToolSpec(name, "", SCHEMA) for name in NAMES]
SITUATION = TextPart('<situation>\nThe user\'s purpose: "plan to fail"\n</situation>\n')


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
    assert listed[:6] == ["long", "slow", "reasoning", "markdown", "fail", "midway"]
    assert listed[6:11] == ["plan", "question", "artifact", "approval", "delegate"]
    assert listed[11:] == ["architect", "routine", "draft", "call"]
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


async def test_words_call_only_the_tools_on_offer(providers):
    message = user("A Plan, a question, an artifact, an approval and the plan again")
    reply = await ask(providers, DEMO_MODEL, message, tools=TOOLS)
    assert [(name, list(json.loads(arguments))) for name, arguments in reply.calls] == [
        ("update_plan", ["items"]),
        ("ask_questions", ["questions"]),
        ("publish_artifact", ["name", "title", "content"]),
        ("demo_delete_note", ["title"]),
    ]
    assert (await ask(providers, DEMO_MODEL, message, tools=TOOLS[:1])).calls == reply.calls[:1]


async def test_any_tool_is_called_by_name_and_its_arguments_do_not_steer(providers):
    text = 'call update_plan {"a": "fail } question"} call other {} call ask_questions {"cut'
    reply = await ask(providers, DEMO_MODEL, user(text), tools=TOOLS)
    assert reply.calls == [("update_plan", '{"a": "fail } question"}'), ("ask_questions", '{"cut')]


async def test_the_situation_does_not_steer(providers):
    reply = await ask(
        providers, DEMO_MODEL, Entry("user", [SITUATION, TextPart("Hi")]), tools=TOOLS
    )
    assert (reply.calls, reply.finish) == ([], "stop")


async def test_it_quotes_results_whenever_they_come(providers):
    asked = user("approval")
    called = step(await ask(providers, DEMO_MODEL, asked, tools=TOOLS), DEMO_MODEL, "No approval")
    late = Entry("user", [SITUATION, TextPart('<tool_result id="1">\nA fail\n</tool_result>')])
    for entries, quote in (([called], "> No approval"), ([called, late], "> A fail")):
        reply = await ask(providers, DEMO_MODEL, asked, *entries, tools=TOOLS)
        assert (reply.text.splitlines()[-1], reply.calls) == (quote, [])


async def test_it_keeps_to_the_output_limit(providers):
    reply = await ask(providers, DEMO_MODEL, max_output_tokens=2)
    assert (reply.text, reply.finish) == ("I am ", "length")
