"""The tool loop: whatever a model or a tool does becomes a result, and the turn goes on."""

import asyncio
import gzip
import socket

import pytest
from aiohttp import web

from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES
from tests.support.client import refused
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Finish, Gate, Think

NUMBERED = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
each_format = pytest.mark.parametrize("chosen", [CHAT, RESPONSES, ANTHROPIC])


@pytest.fixture
async def session_id(owner):
    return await owner.create_session(agentId=await owner.create_agent(), approvalMode="AUTO")


@pytest.fixture
def step(owner, model, session_id):
    """Runs a turn whose first step is `answer`, and gives its calls' states and results."""

    async def run(*answer, **input):
        before = len(await owner.calls(session_id))
        model.script(list(answer))
        turn = await owner.ask("Go", sessionId=session_id, **input)
        assert (turn["outcome"], turn["text"]) == ("COMPLETED", DEFAULT_ANSWER), turn
        calls = await owner.calls(session_id)
        assert len(model.requests[-1].results) == len(calls)
        return [(call["state"], call["result"]) for call in calls[before:]]

    return run


def answering(body, content_type="text/plain", status=200, **headers):
    async def handler(call, request):
        headers["Content-Type"] = content_type
        return web.Response(body=body, status=status, headers=headers)

    return handler


def assert_results(results, *expected):
    """Each is a state, and words of the result."""
    for (state, result), (wanted, words) in zip(results, expected, strict=True):
        assert (state, words in str(result)) == (wanted, True), (result, words)


async def test_calls_of_a_step_run_together_and_results_keep_their_order(owner, host, model, step):
    together = asyncio.Barrier(3)

    async def meet(call, request):
        await together.wait()
        return call.arguments["n"]

    await host.register(owner, "meet", "WRITE", meet, timeoutSeconds=10)
    results = await step(*(Call("meet", {"n": n}) for n in range(3)))
    assert results == [("SUCCEEDED", n) for n in range(3)]
    assert model.requests[-1].results == [("meet", str(n)) for n in range(3)]


async def test_a_turn_of_several_steps_live_and_replayed(subscriber, host, model, session_id):
    await host.register(subscriber, "look")
    model.script(["First. ", Call("look", {"n": 1})], [Call("look", {"n": 2})], "Done.")
    async with subscriber.converse("Go", sessionId=session_id, clientMessageId="c") as live:
        await live.rest()
    one_step = ["MessageStored", "ToolCallChanged", "ToolCallChanged"]
    assert live.kinds[-8:] == [*one_step, *one_step, "MessageStored", "TurnEnded"]
    assert live.seqs == list(range(live.seqs[0], live.seqs[-1] + 1))
    async with subscriber.follow(session_id, live.seqs[0] - 1) as replay:
        await replay.until("UpToDate")
    assert (replay.kinds, replay.seqs) == (live.kinds, live.seqs)

    def states(stream):
        return [event["toolCall"]["state"] for event in stream.stored if "toolCall" in event]

    assert (states(live), states(replay)) == (["RUNNING", "SUCCEEDED"] * 2, ["SUCCEEDED"] * 4)
    assert await subscriber.transcript(session_id) == ["Go", "First. ", "", "Done."]
    second, third = (request.body["messages"] for request in model.requests[1:])
    assert third[: len(second)] == second


@each_format
async def test_a_bad_call_does_not_run_and_the_model_is_told_why(owner, host, step, chosen):
    await host.register(owner, "look", inputSchema=NUMBERED)
    bad = [
        (Call("look", "{n: 1}"), "not valid JSON"),
        (Call("look", '{"n": NaN}'), "not valid JSON"),
        (Call("look", "[" * 5000), "not valid JSON"),
        (Call("look", '{"n": ' + "9" * 5000 + "}"), "not valid JSON"),
        (Call("look", "[1]"), "not of type 'object'"),
        (Call("look", "null"), "not of type 'object'"),
        (Call("look", '"a\\u0000"'), "not of type 'object'"),
        (Call("look", ""), "'n' is a required property"),
        (Call("look", {"n": "one"}), "$.n"),
        (Call("missing", {}), "no such tool"),
        (Call("a.b \x00" * 100, {}), "no such tool"),
        (Call("look", '{"n": "x'), "cut off"),
    ]
    good = Call("look", {"n": 10**400, "odd\x00": "\x00\ud800"})
    results = await step(good, *(call for call, _ in bad), Finish("length"), model=chosen)
    assert_results(results, ("SUCCEEDED", "got"), *(("FAILED", words) for _, words in bad))
    assert host.ran == [("look", {"n": 10**400, "odd\ufffd": "\ufffd\ufffd"})]


async def test_a_step_runs_64_calls(owner, host, step):
    await host.register(owner, "look")
    results = await step(*(Call("look", {"n": n}) for n in range(66)))
    assert_results(results, *[("SUCCEEDED", "got")] * 64, *[("FAILED", "64 calls")] * 2)
    assert sorted(arguments["n"] for _, arguments in host.ran) == list(range(64))


@each_format
async def test_signed_thinking_and_a_reused_call_id(owner, host, model, session_id, chosen):
    await host.register(owner, "save", "WRITE")
    model.script(*([Think(f"Thought {n}"), Call("save", {"n": n}, "call_0")] for n in (1, 2)))
    assert (await owner.ask("Go", sessionId=session_id, model=chosen))["text"] == DEFAULT_ANSWER
    assert model.requests[-1].results == [("save", f'{{"got":{{"n":{n}}}}}') for n in (1, 2)]
    ids = [call["id"] for call in await owner.calls(session_id)]
    assert ids == [call.call_id for call in host.calls]
    assert len({*ids, "call_0"}) == 3
    if chosen != CHAT:
        assert "Thought 1" in str(model.requests[-1].body)
    other = RESPONSES if chosen == ANTHROPIC else ANTHROPIC
    assert (await owner.ask("More", sessionId=session_id, model=other))["text"] == DEFAULT_ANSWER
    assert "Thought" not in str(model.requests[-1].body)


async def test_a_tool_that_gives_no_answer(owner, host, step):
    async def drop(call, request):
        request.transport.close()
        return {}

    async def drop_midway(call, request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    garbled = answering(b"not gzip", **{"Content-Encoding": "gzip"})
    handlers = {"hang": held_at(Gate()), "drop": drop, "midway": drop_midway, "garbled": garbled}
    calls, expected = [], []
    for name, handler in handlers.items():
        for risk, state in (("READ", "FAILED"), ("WRITE", "UNKNOWN")):
            seconds, words = (1, "within 1 s") if name == "hang" else (30, "connection")
            await host.register(owner, name + risk, risk, handler, timeoutSeconds=seconds)
            calls.append(Call(name + risk, {}))
            expected.append((state, words))
    results = await step(*calls)
    assert_results(results, *expected)
    assert all(("may not have" in result) == (state == "UNKNOWN") for state, result in results)
    assert len(host.calls) == len(calls)


async def test_a_write_that_fails_is_unreachable_or_redirects(owner, host, step):
    await host.register(owner, "fail", "WRITE", answering(b"No stock." * 9999, status=500))
    await host.register(owner, "moved", "WRITE", answering(b"", status=307, Location=host.url))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        await host.register(owner, "gone", "WRITE", url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        results = await step(Call("fail", {}), Call("moved", {}), Call("gone", {}))
    assert_results(
        results,
        ("FAILED", "HTTP 500. No stock."),
        ("FAILED", "HTTP 307"),
        ("FAILED", "nothing was done"),
    )
    assert (len(results[0][1]) < 5000, "127.0.0.1" in results[2][1]) == (True, False)
    assert sorted(tool for tool, _ in host.ran) == ["fail", "moved"]


async def test_a_result_of_100_mb_is_not_read(owner, host, step):
    megabyte, sent = b"x" * 2**20, []

    async def flood(call, request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(100):
            sent.append(await response.write(megabyte))
        return response

    packed = gzip.compress(megabyte * 100, compresslevel=1)
    await host.register(owner, "flood", handler=flood)
    await host.register(owner, "packed", handler=answering(packed, **{"Content-Encoding": "gzip"}))
    results = await step(Call("flood", {}), Call("packed", {}))
    assert_results(results, *[("SUCCEEDED", "too large")] * 2)
    assert len(sent) < 50


async def test_the_model_reads_200_000_characters_of_a_result(owner, host, model, step):
    texts = {"fits": "é" * 200_000, "over": "é" * 200_001}
    for name, text in texts.items():
        await host.register(owner, name, handler=answering(text.encode()))
    results = await step(Call("fits", {}), Call("over", {}))
    assert results == [("SUCCEEDED", text) for text in texts.values()]
    (_, fits), (_, over) = model.requests[-1].results
    assert (fits, "Ask for less" in over, "é" in over) == (texts["fits"], True, False)


JSON = "application/json"
ODD_ANSWERS = [
    (b"a\x00b\xff", "text/plain", "a\ufffdb\ufffd"),
    (b'{"a\\u0000": ["\\u0000\\ud800"]}', JSON, {"a\ufffd": ["\ufffd\ufffd"]}),
    (b'\xef\xbb\xbf{"a": 1}', f"{JSON}; charset=utf-8", {"a": 1}),
    (b'{"a": 1}', "application/problem+json", {"a": 1}),
    (b'{"a": 1}', "text/plain", '{"a": 1}'),
    (b'"{}"', JSON, "{}"),
    (b"null", JSON, None),
    (b"false", JSON, False),
    (b"[1e999]", JSON, "[1e999]"),
    (b"[" * 65 + b"]" * 65, JSON, "[" * 65 + "]" * 65),
    (b"{broken", JSON, "{broken"),
    (b"", JSON, ""),
    (b" \n", "text/plain", " \n"),
    (b"caf\xe9", "text/plain; charset=latin-1", "café"),
    ("café".encode("utf-16"), "text/plain; charset=utf-16", "café"),
    (b"+2AA-", "text/plain; charset=utf-7", "\ufffd"),
    *(
        ("café".encode(), f"text/plain; charset={name}", "café")
        for name in ("nonsense", "hex", "idna", "undefined")
    ),
]


async def test_odd_results_are_kept_and_every_provider_takes_them(owner, host, step, session_id):
    async def odd(call, request):
        body, content_type, _ = ODD_ANSWERS[call.arguments["n"]]
        return await answering(body, content_type)(call, request)

    await host.register(owner, "odd", handler=odd)
    results = await step(*(Call("odd", {"n": n}) for n in range(len(ODD_ANSWERS))))
    assert results == [("SUCCEEDED", kept) for *_, kept in ODD_ANSWERS]
    for chosen in (RESPONSES, ANTHROPIC):
        turn = await owner.ask("More", sessionId=session_id, model=chosen)
        assert turn["text"] == DEFAULT_ANSWER


@each_format
async def test_a_stop_during_slow_tools_leaves_each_a_result(
    owner, host, model, session_id, chosen
):
    await host.register(owner, "look", handler=held_at(Gate()))
    await host.register(owner, "save", "WRITE", held_at(Gate()))
    model.script([Call("look", {}), Call("save", {})])
    await owner.send("Go", sessionId=session_id, model=chosen)
    await host.wait_for_calls(2)
    assert (await owner.stop(session_id))["session"]["lastTurn"]["outcome"] == "CANCELLED"
    assert [call["state"] for call in await owner.calls(session_id)] == ["CANCELLED", "UNKNOWN"]
    assert (await owner.ask("More", sessionId=session_id, model=chosen))["text"] == DEFAULT_ANSWER
    assert (len(model.requests[-1].results), len(host.calls)) == (2, 2)


@pytest.mark.parametrize("heard", [True, False])
async def test_a_tool_never_starts_after_a_stop(server, owner, host, model, session_id, heard):
    await host.register(owner, "save", "WRITE")
    gate = Gate()
    model.script(["Saving.", Call("save", {}), gate])
    await owner.send("Go", sessionId=session_id)
    await gate.reached()
    if heard:
        await owner.stop(session_id)
    else:  # stored by another server, whose signal was lost
        await server.sql(
            "WITH stop AS (UPDATE turns SET stop_requested_at = now()) "
            "UPDATE sessions SET revision = revision + 1"
        )
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == "CANCELLED"
    assert (await owner.ask("More", sessionId=session_id))["text"] == DEFAULT_ANSWER
    assert {call["state"] for call in await owner.calls(session_id)} <= {"CANCELLED"}
    assert host.ran == []


def schema_of(value, **rest):
    return {"type": "object", "properties": {"a": value}, **rest}


def doubling(twice):
    """Forty definitions, each of which refers to the next one twice."""
    return {f"d{n}": twice(f"#/$defs/d{n + 1}") for n in range(40)} | {"d40": {}}


async def test_a_schema_that_providers_refuse_or_that_cannot_be_bounded_is_refused(owner, host):
    both_ways = {"$defs": doubling(lambda to: {"$ref": to, "$dynamicRef": to})}
    for schema in (
        [],
        {"type": "string"},
        {"type": "object", "anyOf": [{}]},
        schema_of({"type": "wrong"}),
        schema_of({"$ref": host.url}),
        schema_of({"$dynamicRef": host.url}),
        schema_of({"pattern": "("}),
        schema_of({"pattern": "a{99999999999999999999}"}),
        schema_of({"pattern": "(" * 5000}),
        schema_of({"patternProperties": {"(a+)+$": {}}}),
        schema_of({"unevaluatedProperties": False, "$ref": "#/$defs/d0"}, **both_ways),
        schema_of({"unevaluatedItems": False, "$ref": "#/$defs/d0"}, **both_ways),
    ):
        error = await refused(host.register(owner, "odd", inputSchema=schema))
        assert (error.code, error.field) == ("VALIDATION_FAILED", "inputSchema"), str(schema)[:99]


async def test_no_schema_holds_up_or_fails_the_turn(owner, host, step):
    draft_7 = "http://json-schema.org/draft-07/schema#"
    branching = doubling(lambda to: {"allOf": [{"$ref": to}, {"$ref": to}]})
    heavy = branching | {"d40": {"enum": list(range(5000))}}
    cases = [
        (schema_of({"$ref": "#/properties/a"}), 1, "cannot be applied"),
        (schema_of({"$ref": "#missing"}), 1, "cannot be applied"),
        (schema_of({"$id": host.url, "$ref": "#nothing"}), 1, "cannot be applied"),
        (schema_of({"$ref": "#/required"}, required=["a"]), 1, "cannot be applied"),
        (schema_of({"$ref": "#/default"}, default={"minimum": "x"}), 1, "cannot be applied"),
        (schema_of({"multipleOf": 0.5}), 10**400, "cannot be applied"),
        (schema_of({"$ref": "#/$defs/d0"}, **{"$defs": heavy}), 4999, "too long"),
        (schema_of({"$schema": draft_7, "pattern": "^(a+)+$"}), "a" * 99 + "!", "not match"),
        (schema_of({"uniqueItems": True}), [{"n": n % 9999} for n in range(10_000)], "repeats"),
        (schema_of({"items": {"type": "integer"}}), [*range(3000), "x"], "$.a[3000]"),
    ]
    for number, (schema, _, _) in enumerate(cases):
        await host.register(owner, f"t{number}", inputSchema=schema)
    results = await step(*(Call(f"t{n}", {"a": case[1]}) for n, case in enumerate(cases)))
    assert_results(results, *(("FAILED", words) for *_, words in cases))
    assert host.ran == []
