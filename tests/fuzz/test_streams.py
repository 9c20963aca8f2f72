"""A provider's stream, however wrong, gives a reply that can be stored or an error with a code."""

import json
from dataclasses import astuple, replace

import msgspec
import pytest

from engine.providers.base import ProviderError
from engine.providers.client import WIRES
from engine.providers.profiles import profile_of
from engine.providers.wire import Target
from infra.text import check_json, storable_json
from tests.fuzz import values
from tests.fuzz.conftest import TALLIES, times
from tests.fuzz.settling import settle
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES, TOOLS, Heard, prompt, step, user
from tests.support.model_server import Call, Cut, ModelServer, Raw, Think, Tokens
from tests.support.model_server.server import FORMATS

PATHS = {CHAT: "/v1/chat/completions", RESPONSES: "/v1/responses", ANTHROPIC: "/v1/messages"}
_DETAIL = {"type": "reasoning.text", "index": 0, "text": "So", "id": "c", "signature": ""}
_SIGNED = {"index": 5, "id": "c", "function": {"name": "time"}, "extra_content": {"google": {}}}
# What other servers send in these formats, and the scripted one does not.
OTHERS = [
    {"choices": [{"delta": {"reasoning_details": [_DETAIL, _DETAIL], "reasoning": "So"}}]},
    {"choices": [{"delta": {"content": [{"text": "a"}], "tool_calls": [_SIGNED]}}]},
    {"type": "content_block_start", "content_block": {"type": "redacted_thinking", "data": "a"}},
    {"type": "error", "error": {"code": 429, "message": "No", "details": {"error_code": "a"}}},
]


def spoiled_stream(rng, model):
    body = {"model": "m", "messages": [], "stream_options": {"include_usage": True}}
    writer, tokens = FORMATS[PATHS[model]](body, {}, set()), Tokens(100, 20, 5, 5, 5)
    text = writer.start(tokens) + writer.think(Think("Hm")) + writer.text("Hé")
    text += writer.call(Call("weather", {"city": "A"})) if rng.random() < 0.5 else ""
    text += writer.end("stop", tokens)
    events = [json.loads(line[5:]) for line in text.split("\n") if line.startswith("data: {")]
    if rng.random() < 0.4:
        events.insert(rng.randrange(len(events)), rng.choice(OTHERS))
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([rng.randrange(len(events)), -1])  # the last has the token counts
        if rng.random() < 0.15:
            events.insert(rng.randrange(len(events)), events[at])
        else:
            events[at] = values.spoiled(rng, events[at])
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    stream += b"data: [DONE]\n\n" if model == CHAT else b""
    return values.spoiled_bytes(rng, stream) if rng.random() < 0.25 else stream


def read(wire, pieces):
    reader, code = wire(reply := Heard()), None
    try:
        for piece in [*pieces, b"\n\n"]:
            if not reader.ended:
                reader.feed(piece)
    except ProviderError as error:
        code, reply.finish = error.code, None
    reply.end_part()
    assert reply.matches_its_deltas()
    parts = [replace(p, call_id="") if p.type == "tool_call" else p for p in reply.parts()]
    return reply, (code, reply.finish, parts, reply.usage(prompt()))


@pytest.mark.parametrize("model", PATHS)
def test_a_spoiled_stream_reads_alike_wherever_it_is_split(rng, model):
    endpoint = ModelServer().settings().endpoint(model)
    target = Target(model, endpoint.name, profile_of(endpoint))
    wire = WIRES[target.profile.wire]
    for _ in times(200):
        stream = spoiled_stream(rng, model)
        cuts = sorted(rng.randint(0, len(stream)) for _ in range(rng.choice([1, 5, 50])))
        reply, (code, finish, parts, usage) = read(wire, [stream])
        pieces = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert read(wire, pieces)[1] == (code, finish, parts, usage), stream
        assert all(0 <= count < 2**31 for count in astuple(usage)[:5]), stream
        for part in map(astuple, parts):
            check_json(part[-1])
            assert storable_json(list(part)) == list(part), stream
        later = prompt(user("Hi"), step(reply, model, "Sunny"), user("And?"), tools=TOOLS)
        msgspec.json.encode(wire.request(target, later))
        TALLIES[f"stream {wire.__name__}"][code or ("ok" if finish else "cut short")] += 1


async def test_a_turn_on_a_spoiled_stream_ends_and_the_session_goes_on(faults, server, model, rng):
    for name in PATHS:
        session_id = await server.owner.create_session(model=name)
        for _ in times(3):
            faults.next(stream := spoiled_stream(rng, name))
            model.script([Raw(stream), Cut()])
            turn = await server.owner.ask("Hi", sessionId=session_id)
            assert (turn["error"] or {}).get("code") != "INTERNAL"
            TALLIES["stream in a turn"][turn["error"]["code"] if turn["error"] else "ok"] += 1
    await settle(server)
    model.refusals.clear()  # it does not know the signatures that were spoiled
