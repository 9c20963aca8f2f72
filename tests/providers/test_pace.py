"""Streams are read less often only under load, and say the same."""

import asyncio
from contextlib import ExitStack

import pytest

from engine.providers import pace
from engine.providers.base import ProviderError
from tests.providers.calls import CHAT, Heard, prompt
from tests.support.model_server import Call, Cut, Gate, Tokens


def test_pauses_need_many_streams_and_grow_while_the_process_is_saturated(monkeypatch):
    clocks = {"monotonic": 0.0, "thread_time": 0.0}
    for name in clocks:
        monkeypatch.setattr(pace, name, lambda name=name: clocks[name])
    under_test = pace.Pace()

    def after(seconds, busy):
        clocks["monotonic"] += seconds
        clocks["thread_time"] += seconds * busy
        return under_test.pause_seconds()

    with ExitStack() as streams:
        for _ in range(10):
            streams.enter_context(under_test.streaming())
        assert after(1, busy=1) == 0
        for _ in range(190):
            streams.enter_context(under_test.streaming())
        assert after(9, busy=0.1) == after(1, busy=0.5) == 0
        assert after(0.2, busy=1) == 0  # a burst
        for _ in range(300):
            streams.enter_context(under_test.streaming())
        assert 0 < after(0.2, busy=0.9) < after(0.2, busy=0.9) < pace.LONGEST_SECONDS
        assert after(0.2, busy=0.9) == after(1, busy=0.5) == pace.LONGEST_SECONDS
        assert 0 < after(0.2, busy=0.1) < pace.LONGEST_SECONDS
        assert after(3, busy=0.1) == 0
    assert after(1, busy=1) == 0


@pytest.mark.parametrize("ending", [[Call("time", {}), Tokens(9, 5)], [Cut()]])
async def test_a_paused_stream_gives_the_same_reply(server, providers, monkeypatch, ending):
    async def read(seconds):
        monkeypatch.setattr(pace.Pace, "pause_seconds", lambda _: seconds)
        server.script(["One ", gate := Gate(), "two ", "three.", *ending])
        reply, code = Heard(), None
        reading = asyncio.create_task(providers.complete(CHAT, prompt(), reply))
        await reply.started.wait()
        gate.open()
        try:
            await reading
        except ProviderError as error:
            code = error.code
        assert reply.matches_its_deltas()
        return reply.text, reply.calls, reply.finish, reply.usage(prompt()), code

    paused = await read(pace.WORTH_PAUSING_SECONDS)
    assert paused[0] == "One two three."
    assert paused == await read(0.03) == await read(0)
