"""Any history makes a valid request, and any split of a stream makes the same reply."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from engine.providers.anthropic import Anthropic
from engine.providers.base import Entry, ProviderError, ToolResult
from engine.providers.client import Providers
from engine.providers.history import CONTINUE, OPENING
from engine.providers.openai_chat import Chat
from engine.providers.openai_responses import Responses
from infra.text import storable
from models.parts import ReasoningPart, TextPart, ToolCallPart
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES, TOOLS, Heard, ask, prompt
from tests.support.model_server import API_KEY, Call, Cut, Finish, ModelServer, Think, Tokens, check
from tests.support.model_server.server import FORMATS

MODELS = [CHAT, RESPONSES, ANTHROPIC, "openai:gemma-3", "anthropic:claude-haiku-4-5"]
MODELS += ["gemini:gemini-3.8-flash", "openai:deepseek-v4", "openai:mistral-large"]

texts = st.sampled_from(["", " ", "\n\n", "Hi", "é🎶\u2028", 'data: "x"\r\n'])
broken_texts = texts | st.sampled_from(["\x00", "\ud83c", "\udfb6"])
names = st.sampled_from(["weather", "weather", "time", "", "a.b c", "é\x00", "n" * 65])
arguments = broken_texts | st.sampled_from(
    [
        *['{"city": "é"}', "{}", '{"city": "x', "[1]", "null", '{"a": NaN}', '{"a": 1}{"a": 2}'],
        *['{"a": "\\ud83c"}', '{"a": "\x00"}', '{"a":' + "[" * 2000 + "]" * 2000 + "}"],
    ]
)
ids = st.sampled_from(["call_0", "call_1", "", "functions.f:0", "i" * 41])
results = st.builds(ToolResult, broken_texts, st.booleans())
stored_calls = st.builds(ToolCallPart, ids, names, arguments)
calls = st.builds(Call, names, arguments, st.none() | ids)
parts = st.lists(
    st.builds(TextPart, broken_texts) | st.builds(ReasoningPart, texts) | stored_calls, max_size=3
)
thoughts = st.builds(Think, broken_texts, st.booleans())
steps = st.lists(st.sampled_from([broken_texts, thoughts, calls]).flatmap(lambda s: s), max_size=5)
roles = st.sampled_from(["user", "user", "assistant", "assistant", "system"])
written = st.builds(Entry, roles, parts, st.none(), st.dictionaries(ids, results, max_size=3))
endings = st.sampled_from([[], [], [Cut()], [Finish("length")]])
answered = st.tuples(st.sampled_from(MODELS), steps, endings, st.lists(results, max_size=3))
options = st.fixed_dictionaries(
    {
        "instructions": broken_texts,
        "reasoning_effort": st.sampled_from([None, "none", "low", "high"]),
        "max_output_tokens": st.sampled_from([None, 1, 2048]),
        "tools": st.sampled_from([TOOLS, TOOLS, []]),
    }
)


def cached_part(request):
    """The request as bytes, less the closing brackets and any stand-in for a last user message."""
    key = "input" if "input" in request.body else "messages"
    # Thinking on a budget is switched off for a run of tool steps that began without it.
    rest = {name: value for name, value in request.body.items() if name not in (key, "thinking")}
    messages = request.body[key]
    if any(stand_in in json.dumps(messages[-1]) for stand_in in (OPENING, CONTINUE)):
        messages = messages[:-1]
    return json.dumps([rest, messages]).rstrip('["}]')


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(written | answered, max_size=6), options)
def test_any_history_is_accepted_and_only_ever_appended_to(happenings, options):
    async def run(server, providers):
        history, prefixes = [], dict.fromkeys(MODELS, "")
        for happening in [None, *happenings]:
            if isinstance(happening, Entry):
                history.append(happening)
            elif happening:
                model, answer, ending, outcomes = happening
                server.script(answer + ending)
                reply = Heard()
                with suppress(ProviderError):
                    await providers.complete(model, prompt(*history, **options), reply)
                made = [part.call_id for part in reply.parts() if part.type == "tool_call"]
                given = dict(zip(made, outcomes, strict=False))
                history.append(Entry("assistant", reply.parts(), model, given))
            answers = [entry for entry in history if entry.role == "assistant"]
            called = sum(part.type == "tool_call" for entry in answers for part in entry.parts)
            for model in MODELS:
                await ask(providers, model, *history or [Entry("user", [])], **options)
                before, prefixes[model] = prefixes[model], cached_part(server.requests[-1])
                assert prefixes[model].startswith(before)
                assert len(server.requests[-1].results) == (called if options["tools"] else 0)
        for model in MODELS:
            for tools in (TOOLS, TOOLS[1:], []):
                check(model, prompt(*history, **options | {"tools": tools}))
        assert server.refusals == []

    async def serve():
        async with ModelServer() as server:
            providers = Providers(server.settings(gemini_api_key=API_KEY))
            try:
                await run(server, providers)
            finally:
                await providers.close()

    asyncio.run(serve())


@pytest.mark.parametrize("wire", [Chat, Responses, Anthropic])
@seed(2)
@settings(max_examples=100, deadline=None, database=None)
@given(answer=steps, newline=st.sampled_from(["\n", "\r\n"]), data=st.data())
def test_any_split_of_a_stream_gives_the_same_reply(wire, answer, newline, data):
    body = {"model": "m", "messages": [], "stream_options": {"include_usage": True}}
    writer = FORMATS["/v1/" + wire.path.removeprefix("v1/")](body, {}, set())
    events = writer.start(Tokens())
    write = {str: writer.text, Think: writer.think, Call: writer.call}
    events += "".join(write[type(each)](each) for each in answer)
    events += writer.end("stop", Tokens())
    # Unescaped, so that a split can fall inside a character's bytes.
    stream = events.replace("\n", newline).replace("\\u00e9", "é").encode()
    cuts = sorted(data.draw(st.sets(st.integers(0, len(stream)), max_size=20)))

    def read(cuts):
        reply = Heard()
        reader = wire(reply)
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            reader.feed(stream[start:end])
            assert reply.matches_its_deltas()
        reply.end_part()
        parts = [replace(p, call_id="") if p.type == "tool_call" else p for p in reply.parts()]
        assert all(part.text == storable(part.text) for part in parts if part.type != "tool_call")
        sent = [each for each in answer if isinstance(each, Call)]
        assert reply.calls == [(storable(call.name), storable(call.arguments)) for call in sent]
        return parts, reply.finish, reply.usage(prompt()), reader.ended

    whole = read([])
    assert (whole[1], whole[2].input_tokens, whole[3]) == ("stop", 100, True)
    assert read(cuts) == whole
    assert read(range(0, len(stream), 7)) == whole
