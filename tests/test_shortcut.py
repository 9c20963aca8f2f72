"""Deltas that are written at once, past the subscriber's queue, are those that it would give."""

import asyncio

import pytest

from server import operations
from tests.support.client import eventually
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
