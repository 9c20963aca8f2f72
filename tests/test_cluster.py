"""Two servers on one Postgres and Redis."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.support.client import eventually, refused
from tests.support.model_server import DEFAULT_ANSWER, Gate


@pytest.fixture
async def pair(start, redis):
    return (await start(redis_url=redis.url)).owner, (await start(redis_url=redis.url)).owner


@pytest.fixture
def no_polling(monkeypatch):
    """Leaves Redis as the only way for one server to hear of the other."""
    monkeypatch.setattr("subscriptions.hub.CHECK_SECONDS", 3600)


async def test_one_process_follows_and_stops_a_turn_of_another(spawn, redis, model):
    a, b = await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(2)))
    gate = Gate()
    model.script(["One ", gate, "two ", Gate()])
    sent = await a.owner.send("Hi")
    session_id = sent["session"]["id"]
    await gate.reached()
    async with b.owner.using(transport="ws").follow(session_id, sent["afterSeq"]) as stream:
        await stream.until_draft("One ")
        gate.open()
        await stream.until_draft("One two ")
        assert (await b.owner.stop(session_id))["outcome"] == "STOPPED"
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "CANCELLED"
    await model.wait_for_aborts(1)
    assert stream.seqs == [1, 2, 3, 4, 5]
    assert await b.owner.transcript(session_id) == ["Hi", "One two "]


async def test_events_and_deltas_cross_by_redis(no_polling, pair, model):
    a, b = pair
    gate = Gate()
    model.script(["One ", gate, "two"])
    session_id = await a.create_session()
    async with b.follow(session_id) as stream:
        await stream.until("UpToDate")
        await a.send("Hi", sessionId=session_id)
        await stream.until_draft("One ")
        gate.open()
        await stream.until("TurnEnded")
    assert stream.seqs == [1, 2, 3, 4, 5]


async def test_deltas_stay_off_redis_while_nobody_else_follows(pair, redis, model):
    gate = Gate()
    model.script(["x" * 100_000, gate])
    before = redis.bytes_received()
    async with pair[0].converse("Hi") as stream:
        await stream.until_draft("x" * 100_000)
        await pair[1].query("{ viewer { member { id } } }")
        assert redis.bytes_received() - before < 20_000


async def test_a_lone_server_sends_no_commits_until_another_comes(no_polling, start, redis):
    first = (await start(redis_url=redis.url)).owner
    before = redis.bytes_received()
    session_id = (await first.ask("x" * 3000))["sessionId"]
    await first.ask("x" * 3000, sessionId=session_id)
    assert redis.bytes_received() - before < 3000
    async with (await start(redis_url=redis.url)).owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        await first.send("Hi", sessionId=session_id)
        await stream.until("TurnEnded")


async def test_sends_at_once_on_two_servers_never_mix_their_turns(pair, model):
    session_id = await pair[0].create_session()
    texts = [f"Message {number}" for number in range(12)]
    async with pair[1].follow(session_id, 0) as stream:
        turns = await asyncio.gather(
            *(pair[n % 2].ask(t, sessionId=session_id) for n, t in enumerate(texts))
        )
        head = (await pair[0].session(session_id))["seq"]
        while stream.seqs[-1:] != [head]:
            await stream.next()
    count = len({turn["id"] for turn in turns})
    assert stream.seqs == list(range(1, head + 1))
    assert [kind for kind in stream.kinds if "Turn" in kind] == ["TurnStarted", "TurnEnded"] * count
    assert sorted(await pair[0].transcript(session_id)) == sorted(texts + [DEFAULT_ANSWER] * count)


async def test_following_and_stopping_work_while_redis_is_down(pair, redis, model):
    a, b = pair
    model.script(["One ", Gate()])
    redis.stop()
    session_id = await a.create_session()
    async with b.follow(session_id, 0) as stream, a.converse("Hi", sessionId=session_id) as local:
        await local.until_draft("One ")
        await stream.until("TurnStarted")
        assert (await b.stop(session_id))["outcome"] == "STOPPED"
        await stream.until("TurnEnded")
    assert stream.seqs == [1, 2, 3, 4, 5]
    assert await b.transcript(session_id) == ["Hi", "One "]
    await model.wait_for_aborts(1)


async def test_after_a_redis_restart_the_listener_logs_and_catches_up(
    no_polling, pair, redis, model
):
    a, b = pair
    gate = Gate()
    model.script(["One ", gate, "two ", Gate()])
    session_id = (await a.send("Hi"))["session"]["id"]
    async with b.follow(session_id, 0) as stream:
        await stream.until_draft("One ")
        with capture_logs() as logs:
            redis.stop()
            gate.open()
            await a.update_session(session_id, title="While it was down")
            redis.start()

            async def both_are_back():
                return [log["event"] for log in logs].count("Redis is reachable again") == 2

            await eventually(both_are_back)
        assert any("unreachable" in log["event"] for log in logs)
        assert (await stream.until("SessionChanged"))["session"]["title"] == "While it was down"
        await stream.until_draft("One two ")
        await b.stop(session_id)
        await stream.until("TurnEnded")
    assert stream.seqs == [1, 2, 3, 4, 5, 6]


async def test_a_deletion_ends_streams_on_other_servers_with_redis_down(pair, redis):
    a, b = pair
    session_id = await a.create_session()
    async with b.follow(session_id) as stream:
        await stream.until("UpToDate")
        redis.stop()
        await a.delete_session(session_id)
        assert (await refused(stream.next())).code == "NOT_FOUND"
