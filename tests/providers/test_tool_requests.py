"""Sending tools, and replaying calls with their results."""

import asyncio
import json
from dataclasses import replace

import aiohttp
import pytest

from engine.providers.base import Entry, ToolResult, ToolSpec
from engine.providers.past_calls import NO_OUTPUT, NO_RESULT
from models.parts import ToolCallPart
from tests.providers.calls import (
    ANTHROPIC,
    CHAT,
    RESPONSES,
    SCHEMA,
    TOOLS,
    ask,
    chunk,
    each_format,
    fail,
    prompt,
    raw,
    step,
    user,
)
from tests.support.model_server import DEFAULT_ANSWER, Call, Refuse, Think, check
from tests.support.model_server.rules import Invalid

HI = user("Hi")
CALL = Call("weather", {"city": "Oslo"})
RAIN = ToolResult("Rain")
GEMINI = "gemini:gemini-3.8-flash"


def foreign(arguments='{"city": "Oslo"}', result=RAIN):
    return Entry(
        "assistant", [ToolCallPart("call_1", "weather", arguments)], "a:b", {"call_1": result}
    )


@each_format
async def test_each_call_goes_back_with_a_result_and_its_reasoning(server, providers, model):
    server.script([Think("Private."), CALL, Call("a.b", "{"), Call("", "")])
    called = step(await ask(providers, model, tools=TOOLS), model, "Rain", " ")
    await ask(providers, model, HI, called, tools=TOOLS[1:])
    request = server.requests[1]
    assert request.results == [("weather", "Rain"), ("a_b", NO_OUTPUT), ("unnamed", NO_RESULT.text)]
    assert request.messages == [("system", "Be brief."), ("user", "Hi")]
    assert "Private." in json.dumps(request.body)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ('{"b":1, "a":2}', {"b": 1, "a": 2}),
        ("", {}),
        ('{"a": "x', {"invalid_arguments": '{"a": "x'}),
        ("[" * 5000, {"invalid_arguments": "[" * 1000}),
    ],
    ids=range(4),
)
def test_arguments_go_back_as_an_object(written, sent):
    entry = foreign(written, ToolResult("No.", is_error=True))
    _, called, answered = check(ANTHROPIC, prompt(HI, entry, tools=TOOLS)).body["messages"]
    assert (called["content"][0]["input"], answered["content"][0]["is_error"]) == (sent, True)


@each_format
def test_without_tools_calls_are_told_as_text(model):
    request = check(model, prompt(HI, foreign()))
    role, text = request.messages[-1]
    assert (role, request.results, "tools" in request.body) == ("user", [], False)
    assert 'weather with {"city": "Oslo"}' in text
    assert text.endswith("\nRain")


@pytest.mark.parametrize("following", ["Yes.", CALL])
async def test_an_item_goes_back_plain_if_its_reasoning_cannot(server, providers, following):
    server.script([Think("", signed=False), following])
    own = step(await ask(providers, RESPONSES, tools=TOOLS), RESPONSES, "Rain")
    assert "id" not in check(RESPONSES, prompt(HI, own, tools=TOOLS)).body["input"][1]


async def test_gemini_gets_its_own_signature_or_the_placeholder(server, providers):
    server.script([CALL, CALL])
    own = step(await ask(providers, GEMINI, tools=TOOLS), GEMINI, "Rain", "Sun")
    messages = check(GEMINI, prompt(HI, foreign(), own, tools=TOOLS)).body["messages"]
    assert [call.get("extra_content") for m in messages for call in m.get("tool_calls", ())] == [
        {"google": {"thought_signature": "skip_thought_signature_validator"}},
        own.parts[0].opaque["extra_content"],
        None,
    ]


async def test_openrouters_signature_follows_its_call_to_the_new_id(server, providers):
    model = "openrouter:google/gemini-3.8-flash"
    detail = {"type": "reasoning.encrypted", "id": "tool_1", "data": "xyz"}
    server.script([replace(CALL, id="tool_1"), raw(chunk(reasoning_details=[detail]))])
    own = step(await ask(providers, model, tools=TOOLS), model, "Rain")
    sent = check(model, prompt(HI, own, tools=TOOLS)).body["messages"][2]
    assert sent["reasoning_details"] == [detail | {"id": sent["tool_calls"][0]["id"]}]


async def test_a_thinking_budget_waits_out_a_run_of_foreign_steps(server, providers):
    model, options = "anthropic:claude-haiku-4-5", {"tools": TOOLS, "reasoning_effort": "high"}
    server.script([Think("Hm."), CALL], "Done.")
    own = step(await ask(providers, model, **options), model, "Rain")
    done = step(await ask(providers, model, HI, foreign(), **options), model)

    def thinks(*entries):
        return "thinking" in check(model, prompt(HI, *entries, **options)).body

    assert not thinks(foreign())
    assert thinks(foreign(), done, user("On"))
    assert thinks(own, foreign())


def test_anthropic_caches_tools_even_without_instructions():
    tools = check(ANTHROPIC, prompt(instructions="", tools=TOOLS)).body["tools"]
    assert ["cache_control" in tool for tool in tools] == [False, True]


async def test_a_model_that_takes_no_tools_still_chats(server, providers):
    def chat():
        return ask(providers, "ollama:toolless", HI, foreign(), tools=TOOLS)

    assert [reply.text for reply in await asyncio.gather(chat(), chat())] == [DEFAULT_ANSWER] * 2
    server.refusals.clear()
    await chat()
    await ask(providers, "ollama:other", tools=TOOLS)
    assert server.refusals == []
    assert [request.tools for request in server.requests[-2:]] == [[], ["weather", "time"]]


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        Refuse(500, "tools param requires --jinja flag"),
        Refuse(404, "No endpoints found that support tool use. To learn more, visit..."),
    ],
)
async def test_each_servers_refusal_of_tools_is_understood(server, providers, refusal):
    server.script(refusal, "Yes.", refusal)
    assert (await ask(providers, CHAT, tools=TOOLS)).text == "Yes."
    assert (await fail(providers, CHAT, tools=TOOLS))[0].message == refusal.message
    assert [bool(request.tools) for request in server.requests] == [True, False, False]


async def test_another_refusal_leaves_the_tools_on(server, providers):
    server.script(Refuse(400, "Invalid schema for tool weather: pattern is not supported"))
    await fail(providers, CHAT, tools=TOOLS)
    await ask(providers, CHAT, tools=TOOLS)
    assert server.requests[1].tools == ["weather", "time"]


async def test_a_need_for_short_ids_is_learnt(server, providers):
    server.script(Refuse(400, "Tool call id was call_1 but must be a-z, with a length of 9."))
    await ask(providers, CHAT, HI, foreign(), tools=TOOLS)
    assert [len(r.body["messages"][-1]["tool_call_id"]) for r in server.requests] == [6, 9]


async def test_the_stand_in_answers_by_content_once_its_script_is_empty(server, providers):
    server.script("Scripted.")
    server.answer_with(lambda request: request.results[0][1] if request.results else [CALL])
    assert (await ask(providers, CHAT)).text == "Scripted."
    called = step(await ask(providers, CHAT, tools=TOOLS), CHAT, "Rain")
    assert (await ask(providers, CHAT, HI, called, tools=TOOLS)).text == "Rain"


@each_format
@pytest.mark.parametrize(
    "tool",
    [
        TOOLS[0],
        ToolSpec("a.b", "", SCHEMA),
        ToolSpec("a", "", {"type": "string"}),
        ToolSpec("a", "", SCHEMA | {"anyOf": [SCHEMA]}),
    ],
)
def test_the_stand_in_refuses_bad_tools(model, tool):
    with pytest.raises(Invalid):
        check(model, prompt(tools=[*TOOLS, tool]))


def replacing(old, new):
    return lambda messages: json.loads(json.dumps(messages).replace(old, new))


@each_format
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda m: [m[0], m[1], m[0]], "lack a result"),
        (lambda m: [m[0], m[1], m[0], m[1], m[2]], "lack a result"),
        (lambda m: [m[2]], "no such call"),
        (lambda m: [*m, *m[1:]], "unique"),
        (replacing("call_1", "call:1"), "Tool call id"),
        (replacing("weather", "the weather"), "tool name"),
        (replacing('"Rain"', '""'), "empty"),
        (lambda m: replacing("{}", "[]")(replacing('"{}"', '"{"')(m)), "arguments"),
    ],
)
async def test_the_stand_in_refuses_bad_calls(server, model, spoil, reason):
    good = check(model, prompt(HI, foreign("{}"), instructions="", tools=TOOLS))
    key = "input" if model == RESPONSES else "messages"
    body = good.body | {key: spoil(good.body[key])}
    url = server.url + good.path
    async with aiohttp.request("POST", url, json=body, headers=good.headers) as bad:
        assert (bad.status, reason in await bad.text()) == (400, True)
