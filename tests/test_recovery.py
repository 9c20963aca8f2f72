"""Real processes that are killed or frozen in the middle of a turn."""

import asyncio
import signal

from services.turns.calls import UNKNOWN_OUTCOME
from tests.support.client import eventually
from tests.support.crowd import Crowd
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.support.monitoring import scrape
from tests.support.stores import sql


async def test_the_turns_of_a_killed_server_finish_on_another(spawn, redis, model, host):
    doomed, other = await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(2)))
    crowd = Crowd(model, host)
    await crowd.start(doomed.owner, 40)
    await doomed.end()
    expected = {  # the calls' states, and the requests that the host got
        "streaming": ([], []),
        "reading": (["SUCCEEDED"], ["look", "look"]),
        "writing": (["UNKNOWN"], ["save"]),
        "answering": (["SUCCEEDED", "SUCCEEDED"], ["look", "save"]),
        "half-done": (["SUCCEEDED", "SUCCEEDED"], ["look", "look", "save"]),
    }
    for each in crowd.turns:
        async with other.owner.follow(each.session_id, 0) as stream:
            turn = (await stream.until("TurnEnded"))["turn"]
        assert (turn["outcome"], turn["attempt"]) == ("COMPLETED", 2)
        assert stream.seqs == list(range(1, len(stream.seqs) + 1))
        states = [call["state"] for call in await other.owner.calls(each.session_id)]
        assert (states, sorted(each.ran)) == expected[each.phase]
        assert (UNKNOWN_OUTCOME in str(each.told)) == (each.phase == "writing")
        assert [t for t in await other.owner.transcript(each.session_id) if t][1:] == ["Done."]
    assert other.log.read_text() == ""
    assert (await scrape(other.owner))("antiphon_recovered_turns_total") == 40


async def test_a_step_or_a_result_resets_the_count_of_lost_attempts(
    spawn, database_url, model, host
):
    async def lost_attempts():
        return [
            n for (n,) in await sql(database_url, "SELECT lost_attempts FROM turns ORDER BY id")
        ]

    server, result, step, after_result, after_step = await spawn(), Gate(), Gate(), Gate(), Gate()
    await host.register(server.owner, "look", handler=held_at(result))
    await host.register(server.owner, "linger", handler=held_at(after_step))
    agent_id = await server.owner.create_agent()
    model.script([Call("look", {})], [Gate()], [step, Call("linger", {})], [after_result])
    await server.owner.send("Look", agentId=agent_id)
    await result.reached()
    await server.owner.send("Think", agentId=agent_id)
    await model.wait_for_requests(2)
    await server.end()
    await server.start()
    await asyncio.gather(step.reached(), host.wait_for_calls(2))
    assert await lost_attempts() == [1, 1]
    result.open()
    await after_result.reached()
    assert await lost_attempts() == [0, 1]
    step.open()
    await after_step.reached()
    assert await lost_attempts() == [0, 0]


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


async def test_a_server_frozen_past_its_lease_changes_nothing(spawn, start, redis, model, host):
    frozen, other = await spawn(ANTIPHON_REDIS_URL=redis.url), await start(redis_url=redis.url)
    stale, fresh = Gate(), Gate()
    await host.register(other.owner, "save", "WRITE")
    model.script(["Old ", stale, "stale ", Call("save", {})], ["New ", fresh, "ending"])
    agent_id = await other.owner.create_agent(automaticTools=["save"])
    session_id = (await frozen.owner.send("Hi", agentId=agent_id))["session"]["id"]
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
    assert await frozen.end(signal.SIGTERM) == 0
    assert (host.ran, await other.sql("SELECT FROM tool_calls")) == ([], [])
    assert await other.sql("SELECT FROM drafts WHERE pieces::text LIKE '%stale%'") == []
    assert len(await other.sql("SELECT FROM usage")) == 1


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
