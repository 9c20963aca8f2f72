"""Turns that go through the job queue: to workers, or away from a process that is full."""

import asyncio
import signal
from datetime import timedelta

import psutil
import pytest

from tests.support.client import PATIENCE_SECONDS, eventually
from tests.support.commands import run
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.support.stores import sql

OPEN_BY_WORKER = """SELECT count(*) FROM turns WHERE outcome IS NULL AND worker_id IS NOT NULL
                    GROUP BY worker_id ORDER BY 1"""


async def send_many(client, count):
    sent = await asyncio.gather(*(client.send("Hi") for _ in range(count)))
    return [each["session"]["id"] for each in sent]


async def test_a_worker_runs_the_turns_of_a_server_that_runs_none(spawn, redis, model, host):
    server = await spawn("--no-turns", ANTIPHON_REDIS_URL=redis.url)
    owner, first, second = server.owner, Gate(), Gate()
    await host.register(owner, "erase", "DESTRUCTIVE")
    unwanted = (await owner.send("Never mind"))["session"]["id"]
    session_id = (await owner.send("Erase", agentId=await owner.create_agent()))["session"]["id"]
    stopped = await owner.stop(unwanted)
    assert (stopped["outcome"], stopped["session"]["phase"]) == ("STOPPED", "IDLE")
    assert ((await owner.session(session_id))["phase"], model.requests) == ("RUNNING", [])

    model.script(["May I? ", first, Call("erase", {})], ["Erased ", second, "it ", Gate()])
    async with owner.using(transport="ws").follow(session_id, 0) as stream:
        worker = await spawn("worker", ANTIPHON_REDIS_URL=redis.url)
        await stream.until_draft("May I? ")
        first.open()
        parked = (await stream.until("TurnEnded"))["turn"]
        assert (parked["outcome"], parked["attempt"]) == ("PARKED", 1)
        await owner.decide(*await owner.approvals(session_id))
        await stream.until_draft("Erased ")
        second.open()
        await stream.until_draft("Erased it ")
        assert (await owner.stop(session_id))["outcome"] == "STOPPED"
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "CANCELLED"
    assert stream.seqs == list(range(1, len(stream.seqs) + 1))
    assert await owner.transcript(session_id) == ["Erase", "May I? ", "Erased it "]
    assert (host.ran, len(model.requests)) == ([("erase", {})], 2)
    for process in (worker, server):
        assert (await process.end(signal.SIGTERM), process.log.read_text()) == (0, "")


@pytest.mark.parametrize("command", [["worker"], ["serve", "--no-turns", "--port", "0"]])
async def test_neither_half_starts_without_redis(command, tmp_path):
    assert "ANTIPHON_REDIS_URL" in (await run(*command, cwd=tmp_path)).refusal()
    assert list(tmp_path.iterdir()) == []


async def test_a_full_server_hands_turns_to_another(spawn, database_url, redis, model):
    full, _ = await asyncio.gather(
        spawn(ANTIPHON_REDIS_URL=redis.url, ANTIPHON_MAX_TURNS="3"),
        spawn("worker", ANTIPHON_REDIS_URL=redis.url),
    )
    gate = Gate()
    model.answer_with(lambda _: [gate, "Done."])
    sessions = await send_many(full.owner, 40)
    await model.wait_for_requests(40)
    assert await sql(database_url, OPEN_BY_WORKER) == [(3,), (37,)]
    gate.open()
    for session_id in sessions:
        turn = (await full.owner.at_rest(session_id))["lastTurn"]
        assert (turn["text"], turn["attempt"]) == ("Done.", 1)


async def test_a_full_server_leaves_the_queue_alone_then_takes_turns_in_order(
    start, model, monkeypatch
):
    monkeypatch.setattr("infra.jobs._POLL", timedelta(hours=1))
    server, gates = await start(max_turns=2), [Gate() for _ in range(12)]
    model.script(*([gate, "Done."] for gate in gates))
    await send_many(server.owner, 6)
    for number in range(6):
        await server.owner.send(f"Later {number}")

    async def last_look():
        looks = "SELECT max(query_start) FROM pg_stat_activity WHERE datname = current_database()"
        return await server.sql(f"{looks} AND query LIKE $1", "%FROM pgqueuer%")

    async def falls_quiet():
        before = await last_look()
        await asyncio.sleep(0.5)
        return await last_look() == before

    await eventually(falls_quiet)

    for finished, gate in enumerate(gates[:-1]):
        async with asyncio.timeout(PATIENCE_SECONDS):
            await model.wait_for_requests(finished + 2)
        assert (len(model.requests), await server.sql(OPEN_BY_WORKER)) == (finished + 2, [(2,)])
        gate.open()
    for number, request in enumerate(model.requests[6:]):
        assert f"Later {number}" in str(request.messages)
    assert await server.sql("SELECT count(*) FROM pgqueuer_log WHERE status = 'picked'") == [(10,)]


async def test_an_approvals_expiry_survives_a_restart(spawn, model, host):
    server = await spawn()
    await host.register(server.owner, "erase", "DESTRUCTIVE")
    model.script([Call("erase", {})])
    agent_id = await server.owner.create_agent(approvalTimeout=1)
    session_id = (await server.owner.ask("Erase", agentId=agent_id))["sessionId"]
    await server.end()
    await server.start()
    async with server.owner.follow(session_id, 0) as stream:
        await stream.until("TurnEnded")
        await stream.until("TurnEnded")
    assert (await server.owner.transcript(session_id))[-1] == DEFAULT_ANSWER
    assert "in time" in model.requests[-1].results[0][1]
    assert host.ran == []


async def test_one_command_keeps_several_processes_running(spawn, redis, database_url):
    with pytest.raises(AssertionError, match="set ANTIPHON_REDIS_URL"):
        await spawn("--workers", "2")
    server = await spawn("--workers", "2", ANTIPHON_REDIS_URL=redis.url)
    supervisor = psutil.Process(server.pid)

    async def have_started(count):
        return await sql(database_url, "SELECT count(*) FROM workers") == [(count,)]

    await eventually(lambda: have_started(2))
    first, second = supervisor.children()
    first.kill()

    async def is_replaced():
        return len(set(supervisor.children()) - {first}) == 2

    await eventually(is_replaced)
    copies = supervisor.children()
    assert second in copies
    assert (await server.owner.ask("Hi"))["text"] == DEFAULT_ANSWER
    await server.end(signal.SIGKILL)  # it waits for all that write to its output

    async def have_ended():
        return not any(each.is_running() and each.status() != "zombie" for each in copies)

    await eventually(have_ended)
