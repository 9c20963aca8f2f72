"""Reading tool calls from answers."""

import asyncio

import pytest

from engine.providers.base import MAX_REPLY_CHARACTERS
from tests.providers.calls import (
    CHAT,
    RESPONSES,
    TOOLS,
    Heard,
    ask,
    chunk,
    each_format,
    fail,
    prompt,
    raw,
    step,
    user,
)
from tests.support.model_server import Call, Cut, Finish, Gate, NoUsage, StreamError, Think

OSLO, ROME = '{"city": "Oslo"}', '{"city": "Rome"}'


def fragment(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


@each_format
async def test_calls_arrive_in_order_with_ids_of_our_own(server, providers, model):
    calls = [Call("weather", OSLO, id="call_0"), Call("weather", ROME, id="call_0")]
    server.script([Think("Hm."), "Looking.", *calls, Call("no such", "", id="")])
    reply = await ask(providers, model, tools=TOOLS)
    assert reply.calls == [("weather", OSLO), ("weather", ROME), ("no such", "")]
    assert (reply.text, reply.finish) == ("Looking.", "stop")
    assert len({part.call_id for part in reply.parts()[2:]} - {"call_0", ""}) == 3
    assert reply.parts() == reply.parts()
    assert server.requests[0].tools == ["weather", "time"]


@each_format
async def test_a_call_cut_by_the_output_limit_is_kept_as_written(server, providers, model):
    server.script([Call("weather", '{"city": "O\x00'), Finish("length")])
    reply = await ask(providers, model, tools=TOOLS)
    assert (reply.calls, reply.finish) == ([("weather", '{"city": "O\ufffd')], "length")


@each_format
@pytest.mark.parametrize("ending", [Cut(), StreamError()])
async def test_a_broken_reply_has_no_calls(server, providers, model, ending):
    server.script(["Looking.", Call("weather", OSLO), ending])
    _, reply = await fail(providers, model, tools=TOOLS)
    assert (reply.text, reply.calls) == ("Looking.", [])


async def test_a_reply_stopped_before_its_usage_has_no_calls(server, providers):
    whole = raw(fragment("weather", OSLO), chunk("tool_calls", content="Looking."))
    server.script([whole, Gate()])
    reply = Heard()
    call = asyncio.create_task(providers.complete(CHAT, prompt(tools=TOOLS), reply))
    await reply.started.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert (reply.finish, reply.calls) == (None, [])


@each_format
@pytest.mark.parametrize(
    "calls",
    [[Call("a", "x" * MAX_REPLY_CHARACTERS)], [Call("", "")] * 10_001],
    ids=["long", "many"],
)
async def test_calls_count_towards_the_size_limit(server, providers, model, calls):
    server.script(calls)
    assert (await fail(providers, model))[0].code == "REPLY_TOO_LARGE"


async def test_tools_calls_and_results_are_in_the_estimate(server, providers):
    server.script([Call("time", "word" * 100), NoUsage()])
    reply = await ask(providers, CHAT)
    plain = reply.usage(prompt())
    assert plain.output_tokens == 101
    assert reply.usage(prompt(tools=TOOLS)).input_tokens > plain.input_tokens + 40
    later = prompt(user("Hi"), step(reply, CHAT, "word" * 1000))
    assert reply.usage(later).input_tokens > plain.input_tokens + 1100


@pytest.mark.parametrize(
    "fragments",
    [
        [
            fragment("a", index=0),
            fragment("a", index=1),
            fragment(None, ROME, index=1),
            fragment(None, OSLO, index=0),
        ],
        [fragment("a", OSLO, id=""), fragment("a", ROME, id="")],
        [fragment("a", OSLO[:4]), fragment(None, OSLO[4:]), fragment("a", ROME)],
        [fragment("a", OSLO, index=0, id="x"), fragment("a", ROME, index=0, id="y")],
        [
            fragment("a", OSLO[:4], index=0),
            fragment("a", OSLO[4:], index=0),
            fragment("a", ROME, index=1),
        ],
        [fragment("a", {"city": "Oslo"}, index=0), fragment("a", {"city": "Rome"}, index=1)],
    ],
    ids=["mixed", "no index", "no index, split", "one index", "name repeated", "objects"],
)
async def test_the_fragments_of_compatible_servers_are_joined(server, providers, fragments):
    server.script(raw(*fragments))
    assert (await ask(providers, CHAT)).calls == [("a", OSLO), ("a", ROME)]


async def test_a_responses_call_can_come_whole(server, providers):
    item = {"type": "function_call", "name": "a", "arguments": OSLO}
    server.script(raw(*[{"type": "response.output_item.done", "item": item}] * 2))
    assert (await ask(providers, RESPONSES)).calls == [("a", OSLO)] * 2
