"""Real servers on a Postgres or a Redis that stalls, or restarts."""

import asyncio
import signal
from contextlib import AsyncExitStack

import pytest

from tests.support.client import PATIENCE_SECONDS, eventually, refused
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.support.monitoring import scrape, status_of
from tests.support.stores import PostgresServer, sql

STALL_SECONDS = 10
METRICS_KEY = "the-scrapers-own-key"


@pytest.fixture
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    return postgres.url


@pytest.fixture
async def pair(spawn, redis):
    return await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(2)))


async def until_health(server, status):
    async def has_it():
        return await server.health() == status

    await eventually(has_it)


async def until_alive_but_unready(server):
    await until_health(server, 503)
    probe = server.owner.using(key=METRICS_KEY)
    assert [await status_of(probe, f"/health/{each}") for each in ("live", "ready")] == [200, 503]
    assert (await scrape(probe))("antiphon_postgres_up") == 0


async def test_a_database_stall_restarts_no_turn(postgres, spawn, redis, model, host):
    settings = {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_METRICS_KEY": METRICS_KEY}
    *pair, late = await asyncio.gather(*(spawn(**settings) for _ in range(3)))
    write, during, after, sessions = Gate(), Gate(), Gate(), []
    await host.register(pair[0].owner, "save", "WRITE", held_at(write))
    agent_id = await pair[0].owner.create_agent(automaticTools=["save"])
    model.answer_with(lambda _: [after, "Done."])
    for server in (*pair, late):
        for answer in ([after, "Done."], [during, "Done."], [Call("save", {})]):
            model.script(answer)
            sessions.append((await server.owner.send("Hi", agentId=agent_id))["session"]["id"])
            await model.wait_for_requests(len(sessions))
    await host.wait_for_calls(3)

    late.send_signal(signal.SIGSTOP)  # so that it is the last to find the database back
    async with postgres.stalled():
        write.open()
        during.open()
        await asyncio.gather(asyncio.sleep(STALL_SECONDS), *map(until_alive_but_unready, pair))
    await asyncio.sleep(0.3)  # for the sweeps that the stall held up
    late.send_signal(signal.SIGCONT)
    await asyncio.gather(*(until_health(server, 200) for server in pair))

    # Once a turn of a server that is really gone has been taken over, sweeps have begun again.
    bait = (await pair[0].owner.send("Hi"))["session"]["id"]
    await sql(postgres.url, "UPDATE turns SET worker_id = 'wrk_gone' WHERE session_id = $1", bait)
    await eventually(lambda: sql(postgres.url, "SELECT FROM turns WHERE attempt > 1"))
    after.open()
    for session_id in sessions:
        turn = (await pair[1].owner.at_rest(session_id))["lastTurn"]
        assert (turn["text"], turn["attempt"]) == ("Done.", 1)
    assert await sql(postgres.url, "SELECT state FROM tool_calls") == [("SUCCEEDED",)] * 3
    assert len(host.calls) == 3
    assert not any("Traceback" in server.log.read_text() for server in pair)


async def test_after_a_postgres_restart_all_works_again(postgres, spawn, model, http):
    server, gate = await spawn(ANTIPHON_MAX_TURNS="1"), Gate()
    owner = server.owner
    model.script([gate, "Kept."])
    running, waiting = [(await owner.send("Hi"))["session"]["id"] for _ in range(2)]
    await gate.reached()
    async with owner.follow(waiting, 0) as stream:
        await stream.until("UpToDate")
        await asyncio.to_thread(postgres.stop)
        gate.open()
        assert (await refused(owner.send("Hi"))).code == "UNAVAILABLE"
        query, unseen = {"query": "{ __typename }"}, owner.using(key="a-key-to-look-up").headers
        async with http.post(owner.endpoint, json=query, headers=unseen) as response:
            (error,) = (await response.json())["errors"]
        assert (response.status, error["extensions"]["code"]) == (503, "UNAVAILABLE")
        await asyncio.to_thread(postgres.start)
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "COMPLETED"
    turn = (await owner.at_rest(running))["lastTurn"]
    assert (turn["text"], turn["attempt"]) == ("Kept.", 1)
    turns = await asyncio.gather(*(owner.ask("Hi") for _ in range(3)))
    assert [turn["text"] for turn in turns] == [DEFAULT_ANSWER] * 3
    await until_health(server, 200)
    await eventually(lambda: asyncio.to_thread(lambda: "answering again" in server.log.read_text()))
    assert "Traceback" not in server.log.read_text()


async def test_sigterm_ends_a_server_whose_database_is_stalled(postgres, spawn, model):
    server, gate = await spawn(), Gate()
    model.script([gate])
    session_id = (await server.owner.send("Hi"))["session"]["id"]
    await gate.reached()
    async with postgres.stalled(), asyncio.timeout(PATIENCE_SECONDS):
        assert await server.end(signal.SIGTERM) == 0
    assert "Traceback" not in server.log.read_text()
    await server.start()
    assert (await server.owner.at_rest(session_id))["lastTurn"]["text"] == DEFAULT_ANSWER


async def test_a_redis_restart_loses_no_stored_event(pair, redis, model, host):
    before, during, owner = Gate(), Gate(), pair[0].owner
    await host.register(owner, "save", "WRITE", held_at(before))
    await host.register(owner, "look", "READ", held_at(during))
    steps = [Call("save", {}), Call("look", {}), "Done."]
    model.answer_with(lambda request: steps[len(request.results)])
    agent_id = await owner.create_agent(automaticTools=["save"])
    async with AsyncExitStack() as stack:
        streams = []
        for sender in pair:
            session_id = (await sender.owner.send("Hi", agentId=agent_id))["session"]["id"]
            for server in pair:
                streams.append(await stack.enter_async_context(server.owner.follow(session_id, 0)))
                await streams[-1].until("UpToDate")
        await host.wait_for_calls(2)
        redis.stop()
        before.open()
        await host.wait_for_calls(4)
        redis.start()
        during.open()
        for stream in streams:
            ended = await stream.until("TurnEnded")
            assert (ended["turn"]["outcome"], ended["turn"]["attempt"]) == ("COMPLETED", 1)
            assert stream.seqs == list(range(1, ended["session"]["seq"] + 1))
            calls = [event["toolCall"] for event in stream.stored if "toolCall" in event]
            assert {c["name"]: c["state"] for c in calls} == {
                "save": "SUCCEEDED",
                "look": "SUCCEEDED",
            }
    assert len(host.calls) == 4
