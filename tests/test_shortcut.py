"""Deltas that are written at once, past the subscriber's queue, are those that it would give."""

import asyncio

import aiohttp
import pytest

from server import chunks, operations
from tests.support.client import Client, eventually
from tests.support.model_server import Gate, Think

PIECES = ['Say "é" ', "\\ </script>\n\n", "😀 " * 30_000, "end."]


@pytest.fixture
def tries(monkeypatch):
    """Whether each try of the shortcut was taken."""
    outcomes, write = [], operations._write_deltas

    def noting(*arguments):
        outcomes.append(write(*arguments))
        return outcomes[-1]

    monkeypatch.setattr(operations, "_write_deltas", noting)
    return outcomes


async def test_the_shortcut_gives_the_same_events_as_the_queue(server, subscriber, model, tries):
    session_id, gates = await subscriber.create_session(), [Gate() for _ in range(len(PIECES) + 2)]
    steps = zip(gates, [Think("Hm"), *PIECES], strict=False)
    model.script([*(step for pair in steps for step in pair), gates[-1]])
    async with subscriber.follow(session_id) as plain:
        await plain.until("UpToDate")
        (watcher,) = server.app.ctx.follower._watching
        watcher.shortcut = None
        async with subscriber.follow(session_id) as quick:
            await quick.until("UpToDate")
            await subscriber.send("Hi", sessionId=session_id)
            await gates[0].reached()
            for count, gate in enumerate(gates[:-1]):
                gate.open()
                for stream in (plain, quick):
                    await stream.until("TextDelta" if count else "ReasoningDelta")
                    await stream.until_draft("".join(PIECES[:count]))
            gates[-1].open()
            for stream in (plain, quick):
                await stream.until("TurnEnded")
    assert quick.events[1:] == plain.events[1:]
    assert tries.count(True) >= len(PIECES)


async def test_a_subscriber_that_is_behind_gets_deltas_in_order(server, subscriber, model, tries):
    model.script(["One ", first := Gate(), "two ", second := Gate(), "three ", last := Gate()])
    async with subscriber.converse("Hi", clientMessageId="a") as stream:
        await stream.until_draft("One ")
        ((watcher, session_id),) = server.app.ctx.follower._watching.items()
        connections = list(server.app.web.server_state.connections)
        for each in connections:
            each.pause_writing()
        tries.clear()
        first.open()
        await eventually(lambda: asyncio.sleep(0, tries))
        second.open()
        await eventually(lambda: asyncio.sleep(0, watcher._waiting))
        assert tries == [False]
        for each in connections:
            each.resume_writing()
        await stream.until_draft("One two three ")
        last.open()
        await stream.until("TurnEnded")
    assert await subscriber.transcript(session_id) == ["Hi", "One two three "]


async def test_a_write_that_fails_costs_other_subscribers_nothing(owner, model, monkeypatch):
    def broken(*_):
        raise RuntimeError("Cannot write")

    monkeypatch.setattr(chunks, "_write_chunk", broken)
    model.script([first := Gate(), "One ", second := Gate(), "two", Gate()])
    session_id = await owner.create_session()
    async with owner.follow(session_id) as a, owner.using(transport="ws").follow(session_id) as b:
        await a.until("UpToDate"), await b.until("UpToDate")
        await owner.send("Hi", sessionId=session_id)
        for gate, draft in ((first, "One "), (second, "One two")):
            gate.open()
            await a.until_draft(draft), await b.until_draft(draft)
        assert a.draft == b.draft == "One two"


async def test_over_http_1_0_deltas_are_framed_as_the_rest_is(owner, model, tries):
    model.script(["One ", gate := Gate(), "two", Gate()])
    async with (
        aiohttp.ClientSession(version=aiohttp.HttpVersion10) as http,
        Client(http, owner.url, owner.key).converse("Hi") as stream,
    ):
        await stream.until_draft("One ")
        gate.open()
        await stream.until_draft("One two")
    assert tries[-1] is True


async def test_an_upgrade_in_the_middle_of_a_stream_ends_the_connection(server, owner):
    async with owner.follow(await owner.create_session()) as stream:
        await stream.until("UpToDate")
        connections = server.app.web.server_state.connections
        (ours,) = [each for each in connections if not each.cycle.response_complete]
        ours.data_received(b"GET / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n")
        assert ours.transport.is_closing() and ours.transport.get_protocol() is ours
