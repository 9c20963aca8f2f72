"""Input within the size limits that once took minutes or gigabytes. `make limits` times more."""

import asyncio
import json
import threading

import pytest
from graphql import Source
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from benchmarks.limits import files, replies, requests, shapes
from benchmarks.limits.cases import ACCEPTED, MB, OVER, Rig, outcome_of
from infra.json_values import ValueCount
from infra.text import decoded
from models.events import Delta
from schema.session_inputs import ImportedMessageInput
from server.operations import LARGE_REQUEST_BYTES
from services.mcp import offering
from services.records import writing
from services.search import indexing
from services.tools import validating
from subscriptions.watcher import Watcher
from tests.support.client import eventually, refused
from tests.support.model_server import Gate, Raw, Think
from tests.support.records import change, create_type
from tests.test_limits import JSON_VALUES, aliased, code_of, count_values

pytestmark = pytest.mark.filterwarnings("ignore:Sending a large body")  # aiohttp, as a client

ONCE_SLOW = {
    "Webhook: a long number against a list",
    "Webhook: a list against a long number",
    "JSON Schema: many wide ranges",
}


@pytest.fixture
def tried(server, model, host):
    return lambda *trial: outcome_of(Rig(server.db, model, host, server.owner), *trial)


async def test_shapes_that_would_outlast_the_test_end_as_they_should(tried):
    chosen = [shape for shape in shapes.SHAPES if shape.what in ONCE_SLOW]
    outcomes = {shape.what: await tried(shape.trial) for shape in chosen}
    assert outcomes == {shape.what: shape.outcome for shape in chosen}
    assert set(outcomes) == ONCE_SLOW


async def test_a_connection_has_room_for_each_head_and_not_for_endless_trailers(owner):
    url = URL(owner.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    for _ in range(3):
        writer.write(b"GET /health HTTP/1.1\r\nhost: localhost\r\nx: %b\r\n\r\n" % (b"a" * 60_000))
        assert b" 200 " in await reader.readuntil(b"}")
    writer.write(
        b"POST /graphql HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
        b"authorization: Bearer %b\r\nexpect: 100-continue\r\ntransfer-encoding: chunked\r\n\r\n"
        % owner.key.encode()
    )
    assert b" 100 " in await reader.readuntil(b"\r\n\r\n")
    writer.write(b"0\r\nx: ".ljust(65_536, b"a"))
    answer = await reader.read()
    writer.close()
    assert (answer.split()[1], OVER.encode() in answer) == (b"431", True)


async def test_a_sockets_message_comes_in_a_limited_number_of_fragments(tried, monkeypatch):
    monkeypatch.setattr("server.listening.MAX_FRAGMENTS", 5)
    outcomes = [await tried(requests.in_fragments, [20] * count) for count in (5, 6)]
    assert outcomes == [ACCEPTED, "close 1009"]


async def test_a_client_that_is_still_sending_can_read_why_it_was_refused(tried, monkeypatch):
    monkeypatch.setattr("server.listening.MAX_FRAGMENTS", 5)
    more_than_the_kernel_holds = 20 * MB
    fragments = [20] * 6 + [more_than_the_kernel_holds]
    assert await tried(requests.in_fragments, fragments) == "close 1009"
    assert await tried(requests.head, more_than_the_kernel_holds) == "HTTP 431"


async def test_a_refused_client_is_still_read_after_a_trickle(owner):
    url = URL(owner.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    try:
        writer.write(b"GET /health HTTP/1.1\r\nx: ".ljust(65_536, b"a"))
        assert (await reader.read()).split()[1] == b"431"
        writer.write(b"a")
        await asyncio.sleep(0.05)  # so that it arrives alone
        writer.write(bytes(20 * MB))
        await asyncio.wait_for(writer.drain(), 20)
        assert not writer.is_closing()
    finally:
        writer.transport.abort()


async def test_a_large_requests_input_objects_are_made_off_the_loop(owner, monkeypatch):
    threads, make = [], ImportedMessageInput.__init__

    def noted(self, **fields):
        threads.append(threading.current_thread())
        make(self, **fields)

    monkeypatch.setattr(ImportedMessageInput, "__init__", noted)
    await owner.import_session("Hi", "a" * LARGE_REQUEST_BYTES)
    assert len(threads) == 2 and threading.current_thread() not in threads


async def test_a_models_stream_has_a_limited_number_of_lines(tried, monkeypatch):
    monkeypatch.setattr("engine.providers.wire.MAX_STREAM_LINES", 100)
    outcomes = [await tried(replies.stream_lines, count) for count in (80, 101)]
    assert outcomes == [ACCEPTED, "REPLY_TOO_LARGE"]


async def test_keys_and_long_numbers_count_towards_an_answer(owner, monkeypatch):
    monkeypatch.setattr("server.operations.MAX_ANSWER_CHARACTERS", 10_000)
    for metadata in ({"k" * 4000: 1}, [10**4000]):
        session_id = await owner.create_session(metadata=metadata)
        assert (await owner.session(session_id, aliased(2, "metadata")))["a1"] == metadata
        assert (await refused(owner.session(session_id, aliased(3, "metadata")))).code == OVER


async def test_aliases_cannot_multiply_an_event_past_the_limit(owner, monkeypatch):
    monkeypatch.setattr("server.operations.MAX_ANSWER_CHARACTERS", 10_000)
    events = (
        f'sessionEvents(sessionId: "{(await owner.ask("a" * 4000))["sessionId"]}", afterSeq: 0)'
    )

    async def first(count):
        stored = f"... on MessageStored {{ message {{ {aliased(count, 'text')} }} }}"
        async with owner.subscribe(f"subscription {{ {events} {{ {stored} }} }}") as stream:
            return await stream.next()

    assert len((await first(2))["message"]) == 2
    assert (await refused(first(3))).code == OVER


async def test_each_use_of_a_variable_counts_towards_a_requests_size(owner, monkeypatch):
    fragment = "fragment F on Session { messages(before: $v) { __typename } }"

    def uses(count):
        fields = aliased(count, 'session(id: "x") { ...F }')
        return owner.raw(f"query($v: String) {{ {fields} }} {fragment}", v="a" * 98)

    for name, most in (("MAX_BODY_BYTES", 300), ("MAX_JSON_VALUES", 3)):
        with monkeypatch.context() as patch:
            patch.setattr(f"server.limits.{name}", most)
            assert [code_of(await uses(count)) for count in (3, 4)] == [None, OVER]


async def test_an_error_is_placed_whatever_ends_the_lines(owner):
    for start in ("", "\n\n ", "\r\n\r\n", "\r\r\n\n  ", "# \u2028\n"):
        source = Source(query := f"{start}{{ wrong }}")
        (error,) = (await owner.raw(query))["errors"]
        assert error["locations"] == [source.get_location(len(start) + 2).formatted]


async def test_a_replys_parts_and_hidden_data_are_bounded(owner, model, monkeypatch):
    monkeypatch.setattr("engine.providers.base.MAX_PARTS", 4)
    monkeypatch.setattr("engine.providers.base.MAX_OPAQUE_BYTES", 5)
    detail = replies.event(reasoning_details=[{"type": "reasoning.text", "text": "a"}])
    for name, steps, code in (
        ("openai:test-model", [Think("a"), "b"] * 2, None),
        ("openai:test-model", [Think("a"), "b", Think("a"), "b", Think("a")], "REPLY_TOO_LARGE"),
        ("openai:test-model", [Raw(detail), "b"], "REPLY_TOO_LARGE"),
        ("anthropic:claude-sonnet-5-6", [Think("a"), "b"], "REPLY_TOO_LARGE"),
    ):
        model.script(steps)
        error = (await owner.ask("Hi", model=name))["error"]
        assert (error and error["code"]) == code


async def test_a_burst_of_events_does_not_make_a_waiting_reader_too_slow(owner, model, monkeypatch):
    monkeypatch.setattr("subscriptions.watcher.MAX_WAITING_EVENTS", 20)
    session_id, gate = await owner.create_session(), Gate()
    model.script([gate, Raw((replies.event(reasoning="a") + replies.event(content="b")) * 50)])
    async with owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        await owner.send("Hi", sessionId=session_id)
        await gate.reached()
        await stream.until("TurnStarted")
        gate.open()
        assert (await stream.until("MessageStored"))["message"]["text"] == "b" * 50


async def test_indexing_and_a_batch_of_records_may_outlast_a_frozen_process(owner, monkeypatch):
    allowed = {}

    def noting(module, name):
        async def work(tx, *arguments, real=getattr(module, name)):  # noqa: B008
            allowed[name] = await tx.runner.fetchval("SHOW idle_in_transaction_session_timeout")
            return await real(tx, *arguments)

        monkeypatch.setattr(module, name, work)

    noting(indexing, "_index_some")
    noting(writing, "write_records")
    await create_type(owner)
    rows = [{"type": "deal", "externalId": name, "values": {"name": name}} for name in "ab"]
    await change(owner, "upsertRecords", "__typename", records=rows)
    await owner.import_session("Hi")
    await eventually(lambda: asyncio.sleep(0, len(allowed) == 2))
    assert set(allowed.values()) == {"1min"}


async def test_json_from_outside_is_counted_before_it_is_parsed(tried, monkeypatch):
    monkeypatch.setattr("services.transcripts.importing.MAX_JSON_VALUES", 100)
    monkeypatch.setattr("integrations.common.intake.MAX_EVENT_VALUES", 100)
    for trial in (files.import_values, requests.github_values):
        assert [await tried(trial, count) for count in (100, 101)] == [ACCEPTED, OVER]


def test_the_codecs_of_host_names_are_no_charsets():
    assert [decoded(b"xn--9ca", name) for name in ("Punycode", "idna")] == ["xn--9ca"] * 2


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(JSON_VALUES, st.integers(1, 5))
def test_values_are_counted_wherever_the_pieces_end(value, size):
    data, count = json.dumps(value).encode(), ValueCount()
    *_, last = (count.add(data[at : at + size]) for at in range(0, len(data), size))
    assert last == count_values(value)


@pytest.mark.parametrize(
    ("pattern", "size"),
    [("ab", 2), (r"[a{9}\]]\{9}", 4), ("a{2,50}b{3}", 53), ("((ab){10}c){3,}", 63)],
)
def test_a_pattern_is_as_large_as_its_repetitions_written_out(pattern, size, monkeypatch):
    monkeypatch.setattr(validating, "MAX_PATTERN_STEPS", 10 * size)
    monkeypatch.setattr(
        validating, "_matcher", lambda _: validating.SchemaValidator({"type": "any"})
    )
    assert validating.argument_problem({"pattern": pattern}, "a" * 10, 60) is None
    with pytest.raises(TimeoutError):
        validating.argument_problem({"pattern": pattern}, "a" * 11, 60)


async def test_an_mcp_listing_ends_before_the_tool_that_passes_its_bytes(monkeypatch):
    schema = {"type": "object", "properties": {}}  # 33 bytes
    declared = [{"name": name, "description": "éé", "inputSchema": schema} for name in "ab"]
    declared.append({"name": "c", "inputSchema": schema})
    for most, kept in ((74, ["a", "b"]), (73, ["a"])):
        monkeypatch.setattr(offering, "MAX_LISTING_BYTES", most)
        listing = await offering.read_listing("mcp_m__", declared)
        assert [tool.name for tool in listing.tools] == kept


async def test_deltas_count_as_one_event_of_a_backlog(monkeypatch):
    monkeypatch.setattr("subscriptions.watcher.MAX_WAITING_EVENTS", 3)
    stalled = Watcher(None, 0)
    for _ in range(2):  # reading empties it
        for channel in "aaaabbbbaaaa":
            stalled.push([Delta("ses", 1, None, "msg", channel, channel, reset=False)])
        assert [delta.text for delta in await stalled.take()] == ["aaaa", "bbbb", "aaaa"]
    stalled.push([Delta("ses", 1, None, "msg", each, "x", reset=False) for each in "abab"])
    assert stalled.ending.code == "TOO_SLOW"
