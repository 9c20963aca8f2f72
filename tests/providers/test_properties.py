"""Any history makes a valid request, and any split of a stream makes the same reply."""

import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from engine.providers.anthropic import Anthropic
from engine.providers.base import Entry, ProviderError
from engine.providers.client import Providers
from engine.providers.history import CONTINUE, OPENING
from engine.providers.openai_chat import Chat
from engine.providers.openai_responses import Responses
from infra.text import storable
from models.parts import ReasoningPart, TextPart
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES, Heard, ask, prompt
from tests.support.model_server import Cut, ModelServer, Think, Tokens
from tests.support.model_server.server import FORMATS

MODELS = [CHAT, RESPONSES, ANTHROPIC, "openai:gemma-3", "anthropic:claude-haiku-4-5"]

texts = st.sampled_from(["", " ", "\n\n", "Hi", "é🎶\u2028", 'data: "x"\r\n'])
broken_texts = texts | st.sampled_from(["\x00", "\ud83c", "\udfb6"])
parts = st.lists(st.builds(TextPart, broken_texts) | st.builds(ReasoningPart, texts), max_size=3)
steps = st.lists(broken_texts | st.builds(Think, broken_texts, st.booleans()), max_size=5)
written = st.builds(Entry, st.sampled_from(["user", "user", "assistant", "system"]), parts)
answered = st.tuples(st.sampled_from(MODELS), steps, st.sampled_from([[], [], [Cut()]]))
options = st.fixed_dictionaries(
    {
        "instructions": broken_texts,
        "reasoning_effort": st.sampled_from([None, "none", "low", "high"]),
        "max_output_tokens": st.sampled_from([None, 1, 2048]),
    }
)


def cached_part(request):
    """The request as bytes, less the closing brackets and any stand-in for a last user message."""
    key = "input" if "input" in request.body else "messages"
    rest = {name: value for name, value in request.body.items() if name != key}
    messages = request.body[key]
    if request.messages[-1][1] in (OPENING, CONTINUE):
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
                model, answer, ending = happening
                server.script(answer + ending)
                reply = Heard()
                with suppress(ProviderError):
                    await providers.complete(model, prompt(*history, **options), reply)
                history.append(Entry("assistant", reply.parts(), model))
            for model in MODELS:
                await ask(providers, model, *history or [Entry("user", [])], **options)
                before, prefixes[model] = prefixes[model], cached_part(server.requests[-1])
                assert prefixes[model].startswith(before)
        assert server.refusals == []

    async def serve():
        async with ModelServer() as server:
            providers = Providers(server.settings())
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
    events += "".join(writer.text(s) if isinstance(s, str) else writer.think(s) for s in answer)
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
        assert all(part.text == storable(part.text) for part in reply.parts())
        return reply.parts(), reply.finish, reply.usage(prompt()), reader.ended

    whole = read([])
    assert (whole[1], whole[2].input_tokens, whole[3]) == ("stop", 100, True)
    assert read(cuts) == whole
    assert read(range(0, len(stream), 7)) == whole
