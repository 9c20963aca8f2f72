"""Reading answers: text, reasoning, usage and stops."""

import asyncio

import pytest

from engine.providers.base import Entry
from models.tokens import Usage
from tests.providers.calls import (
    ANTHROPIC,
    CHAT,
    RESPONSES,
    Heard,
    ask,
    chunk,
    each_format,
    prompt,
    raw,
    user,
)
from tests.support.model_server import (
    DEFAULT_ANSWER,
    Cut,
    Finish,
    Gate,
    NoUsage,
    Raw,
    Think,
    Tokens,
)


@each_format
async def test_an_answer_arrives_with_its_usage(server, providers, model):
    server.script([Think("Hm."), "One ", "two.", Tokens(100, 20, 60, 30, 5)])
    reply = await ask(providers, model)
    assert [(p.type, p.text) for p in reply.parts()] == [("reasoning", "Hm."), ("text", "One two.")]
    assert reply.finish == "stop"
    assert reply.usage(prompt()) == Usage(100, 20, 60, 30, 5)
    assert server.requests[0].messages == [("system", "Be brief."), ("user", "Hi")]


@each_format
@pytest.mark.parametrize("reason", ["length", "refused"])
async def test_the_reason_for_ending_is_kept(server, providers, model, reason):
    server.script(["So", Finish(reason)])
    assert (await ask(providers, model)).finish == reason


@each_format
async def test_unreported_usage_is_estimated(server, providers, model):
    server.script(["word" * 100, NoUsage()])
    usage = (await ask(providers, model)).usage(prompt(user("word" * 1000)))
    assert usage.estimated
    assert usage.output_tokens == 100
    assert 1000 < usage.input_tokens < 1020


@each_format
async def test_cancelling_hangs_up_and_keeps_the_text(server, providers, model):
    server.script(["Seen " * 8, Gate(), "unseen"])
    reply = Heard()
    call = asyncio.create_task(providers.complete(model, prompt(), reply))
    await reply.started.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    await server.wait_for_aborts(1)
    usage = reply.usage(prompt())
    assert (reply.text, reply.finish) == ("Seen " * 8, None)
    assert (usage.estimated, usage.output_tokens) == (True, 10)
    assert usage.input_tokens > 0


@each_format
async def test_calls_share_a_connection(server, providers, model):
    for _ in range(3):
        assert (await ask(providers, model)).text == DEFAULT_ANSWER
    assert len({request.client_port for request in server.requests}) == 1
    assert server.aborted == 0


async def test_llama_cpps_connections_are_not_reused(server, providers, monkeypatch):
    monkeypatch.setattr("aiohttp.web_response.SERVER_SOFTWARE", "llama.cpp")
    for _ in range(2):
        gate, reply = Gate(), Heard()
        server.script(["a", gate])
        call = asyncio.create_task(providers.complete(CHAT, prompt(), reply))
        await reply.started.wait()
        gate.open()
        await call
    assert len({request.client_port for request in server.requests}) == 2


@each_format
async def test_text_is_made_storable_and_split_characters_are_joined(server, providers, model):
    gate = Gate()
    server.script(["a\x00b \ud83c", gate, "\udfb6 \udfb6 \ud83c"])
    reply = Heard()
    call = asyncio.create_task(providers.complete(model, prompt(), reply))
    await reply.started.wait()
    gate.open()
    await call
    assert reply.text == "a\ufffdb 🎶 \ufffd \ufffd"
    assert reply.matches_its_deltas()


@each_format
async def test_a_message_of_a_million_characters_is_sent(server, providers, model):
    await ask(providers, model, user("é" * 1_000_000))
    assert server.requests[0].messages[-1] == ("user", "é" * 1_000_000)


async def test_the_deltas_of_one_read_are_merged(server, providers):
    server.script([raw(*[chunk(content=letter) for letter in "abc"])])
    assert (await ask(providers, CHAT)).deltas == [("text", "abc")]


@pytest.mark.parametrize("model", [RESPONSES, ANTHROPIC])
async def test_unknown_events_are_skipped(server, providers, model):
    server.script(["a", raw({"type": "novelty", "delta": {"type": "new"}}), Raw(b": hi\n\n"), "b"])
    assert (await ask(providers, model)).text == "ab"


async def test_the_habits_of_compatible_servers_are_understood(server, providers):
    server.script(
        [
            raw({"choices": None}, {"choices": [{"delta": None}]}, chunk(reasoning="Hm.")),
            raw({**chunk(content="a"), "usage": {"prompt_tokens": 7, "completion_tokens": 1}}),
            Raw(b'data:{"choices":\r\ndata: [{"delta":{"content":"b\xff"}}]}\r\n\r\n'),
            raw(chunk(content=[{"type": "text", "text": "c"}])),
            raw({"usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 15}}),
            NoUsage(),
        ]
    )
    reply = await ask(providers, CHAT)
    assert reply.text == "ab\ufffdc"
    assert reply.usage(prompt()) == Usage(7, 8, reasoning_tokens=5)
    await ask(providers, CHAT, user("Hi"), Entry("assistant", reply.parts(), CHAT), user("On"))
    assert server.requests[1].body["messages"][2]["reasoning"] == "Hm."


async def test_a_streamed_refusal_is_text_that_ends_refused(server, providers):
    server.script([raw(chunk(refusal="I cannot."))])
    reply = await ask(providers, CHAT)
    assert (reply.text, reply.finish) == ("I cannot.", "refused")


@pytest.mark.parametrize("ending", [[Cut()], [Raw(b"data: [DONE]\n\n"), Gate()]])
async def test_a_finished_reply_stands_whatever_the_connection_does(server, providers, ending):
    server.script(["All.", raw(chunk("stop")), *ending])
    reply = await ask(providers, CHAT)
    assert (reply.text, reply.finish, reply.usage(prompt()).estimated) == ("All.", "stop", True)


async def test_openrouters_reasoning_details_go_back_whole(server, providers):
    model = "openrouter:anthropic/claude-sonnet-5.6"
    detail = {"type": "reasoning.text", "index": 0}
    encrypted = {"type": "reasoning.encrypted", "index": 1, "data": "xyz"}
    thoughts = [chunk(reasoning=t, reasoning_details=[detail | {"text": t}]) for t in ("H", "m")]
    signature = chunk(reasoning_details=[detail | {"signature": "sig"}])
    server.script([raw(*thoughts, signature), "Yes.", raw(chunk(reasoning_details=[encrypted]))])
    reply = await ask(providers, model)
    await ask(providers, model, user("Hi"), Entry("assistant", reply.parts(), model), user("On"))
    assert server.requests[1].body["messages"][2] == {
        "role": "assistant",
        "content": "Yes.",
        "reasoning_details": [detail | {"text": "Hm", "signature": "sig"}, encrypted],
    }
