"""Real processes that are killed or frozen in the middle of a turn."""

import asyncio
import signal

from tests.support.client import eventually
from tests.support.model_server import DEFAULT_ANSWER, Gate


async def test_a_restart_finishes_the_turn_that_a_kill_cut_short(spawn, model):
    server = await spawn()
    model.script(["Lost ", Gate()])
    async with server.owner.converse("Hi") as before:
        await before.until_draft("Lost ")
        await server.end()
    await server.start()
    session_id = before.stored[2]["session"]["id"]
    async with server.owner.follow(session_id, before.seqs[-1]) as after:
        turn = (await after.until("TurnEnded"))["turn"]
    assert (turn["outcome"], turn["attempt"]) == ("COMPLETED", 2)
    assert after.kinds == ["TurnStarted", "MessageStored", "TurnEnded"]
    assert await server.owner.transcript(session_id) == ["Hi", DEFAULT_ANSWER]


async def test_a_turn_that_loses_three_servers_fails_and_frees_its_session(spawn, model):
    server = await spawn()
    model.script([Gate()], [Gate()], [Gate()])
    session_id = (await server.owner.send("Hi"))["session"]["id"]
    for attempt in (1, 2, 3):
        await model.wait_for_requests(attempt)
        await server.end()
        await server.start()
    async with server.owner.follow(session_id, 0) as stream:
        ended = await stream.until("TurnEnded")
    assert (ended["turn"]["error"]["code"], ended["session"]["phase"]) == (
        "ATTEMPTS_EXHAUSTED",
        "IDLE",
    )
    assert (await server.owner.ask("Again", sessionId=session_id))["outcome"] == "COMPLETED"


async def test_a_stop_needs_no_help_from_a_dead_owner(spawn, start, redis, model):
    doomed, other = await spawn(ANTIPHON_REDIS_URL=redis.url), await start(redis_url=redis.url)
    model.script(["Seen ", Gate()])
    session_id = (await doomed.owner.send("Hi"))["session"]["id"]
    await eventually(lambda: other.sql("SELECT FROM drafts"))
    await doomed.end()
    session = (await other.owner.stop(session_id))["session"]
    assert (session["phase"], session["lastTurn"]["outcome"]) == ("IDLE", "CANCELLED")
    assert await other.owner.transcript(session_id) == ["Hi", "Seen "]
    assert len(model.requests) == 1


async def test_a_server_frozen_past_its_lease_changes_nothing(spawn, start, redis, model):
    frozen, other = await spawn(ANTIPHON_REDIS_URL=redis.url), await start(redis_url=redis.url)
    stale, fresh = Gate(), Gate()
    model.script(["Old ", stale, "stale ", "ending"], ["New ", fresh, "ending"])
    session_id = (await frozen.owner.send("Hi"))["session"]["id"]
    async with other.owner.follow(session_id, 0) as far, frozen.owner.follow(session_id, 0) as near:
        await asyncio.gather(far.until_draft("Old "), near.until_draft("Old "))
        frozen.send_signal(signal.SIGSTOP)
        await far.until_draft("New ")
        stale.open()
        await other.sql("SELECT")
        frozen.send_signal(signal.SIGCONT)
        await near.until_draft("New ")
        fresh.open()
        for stream in (far, near):
            assert (await stream.until("TurnEnded"))["turn"]["attempt"] == 2
            assert stream.seqs == [1, 2, 3, 4, 5, 6]
            assert "stale" not in str(stream.events)
    assert await other.owner.transcript(session_id) == ["Hi", "New ending"]


async def test_an_answer_outlives_the_loss_of_every_database_connection(server, owner, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with owner.converse("Hi") as stream:
        await stream.until_draft("One ")
        await server.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        gate.open()
        await stream.rest()
    assert (stream.stored[-2]["message"]["text"], stream.stored[-1]["turn"]["attempt"]) == (
        "One two",
        1,
    )
