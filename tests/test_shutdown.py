"""Real processes that are told to stop in the middle of their turns."""

import asyncio
import signal
from contextlib import asynccontextmanager

import asyncpg
from yarl import URL

from tests.support.client import PATIENCE_SECONDS, eventually, refused
from tests.support.crowd import Crowd
from tests.support.files import fetch
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.support.stores import sql

BLOCKED = """SELECT FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event_type = 'Lock'"""


async def assert_ends_quietly(process):
    async with asyncio.timeout(PATIENCE_SECONDS):
        assert (await process.ended(), process.log.read_text()) == (0, "")


@asynccontextmanager
async def sessions_locked(database_url):
    """As a commit locks them. A stronger lock would block the search indexer too."""
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute("BEGIN; SELECT FROM sessions FOR NO KEY UPDATE")
        yield
    finally:
        await connection.close()


async def test_turns_move_at_once_while_writes_are_allowed_to_finish(spawn, redis, model, host):
    leaving, other = await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(2)))
    crowd = Crowd(model, host)
    await crowd.start(leaving.owner, 20)
    leaving.send_signal(signal.SIGTERM)
    for each in sorted(crowd.turns, key=lambda each: each.phase == "writing"):
        if each.phase == "writing":  # all others are done, and the process is still waiting
            crowd.finish_writes()
        turn = (await other.owner.at_rest(each.session_id))["lastTurn"]
        assert (turn["text"], turn["attempt"]) == ("Done.", 2)
        assert all(c["state"] == "SUCCEEDED" for c in await other.owner.calls(each.session_id))
        assert each.ran.count("save") <= 1
    await assert_ends_quietly(leaving)


async def test_a_lone_server_hands_over_to_its_next_start(spawn, database_url, model):
    server, resumed = await spawn(), Gate()
    model.script(["Lost ", Gate()], ["Lost ", Gate()])
    model.answer_with(lambda _: [resumed, "Done."])
    socket = server.owner.using(transport="ws")
    async with (
        server.owner.converse("Hi", cancel=True) as by_sse,
        socket.converse("Hi", cancel=True, clientMessageId="once") as by_socket,
    ):
        await asyncio.gather(by_sse.until_draft("Lost "), by_socket.until_draft("Lost "))
        server.send_signal(signal.SIGTERM)
        assert (await refused(by_sse.rest())).code == "SHUTTING_DOWN"
        assert (await refused(by_socket.rest())).code == 1012
    await assert_ends_quietly(server)

    await server.start()
    await model.wait_for_requests(4)
    assert await sql(database_url, "SELECT attempt, lost_attempts FROM turns") == [(2, 0)] * 2
    resumed.open()
    for (session_id,) in await sql(database_url, "SELECT id FROM sessions"):
        await server.owner.at_rest(session_id)
        assert await server.owner.transcript(session_id) == ["Hi", "Done."]


async def test_a_message_that_is_being_stored_is_not_cancelled(spawn, database_url):
    server = await spawn()
    session_id, socket = await server.owner.create_session(), server.owner.using(transport="ws")
    async with (
        sessions_locked(database_url),
        socket.converse("Hi", cancel=True, sessionId=session_id, clientMessageId="once") as stream,
    ):
        await eventually(lambda: sql(database_url, BLOCKED))
        server.send_signal(signal.SIGTERM)
        assert (await refused(stream.rest())).code == 1012
    await assert_ends_quietly(server)
    await server.start()
    assert (await server.owner.at_rest(session_id))["lastTurn"]["text"] == DEFAULT_ANSWER


async def test_neither_a_hung_write_nor_a_stuck_client_keeps_the_process(
    spawn, database_url, model, host
):
    server, hung = await spawn(), Gate()
    await host.register(server.owner, "save", "WRITE", held_at(hung))
    model.script([Call("save", {})])
    _, stuck = await asyncio.open_connection("127.0.0.1", server.port)
    headers = f"Authorization: Bearer {server.owner.key}\r\nContent-Type: application/json"
    stuck.write(f"POST /graphql HTTP/1.1\r\n{headers}\r\nContent-Length: 9\r\n\r\n{{".encode())
    try:
        agent_id = await server.owner.create_agent(automaticTools=["save"])
        await server.owner.send("Save", agentId=agent_id)
        await hung.reached()
        server.send_signal(signal.SIGTERM)
        await assert_ends_quietly(server)
    finally:
        stuck.close()
    assert await sql(database_url, "SELECT state FROM tool_calls") == [("UNKNOWN",)]
    waiting = await sql(database_url, "SELECT worker_id, lost_attempts, outcome FROM turns")
    assert waiting == [(None, 0, None)]


async def test_a_job_that_the_stop_cuts_short_stays_in_the_queue(spawn, database_url, model, host):
    server = await spawn()
    await host.register(server.owner, "erase", "DESTRUCTIVE")
    model.script([Call("erase", {})])
    await server.owner.ask("Erase", agentId=await server.owner.create_agent())
    await eventually(lambda: sql(database_url, "SELECT FROM pgqueuer HAVING count(*) = 0"))
    async with sessions_locked(database_url):
        await sql(database_url, "UPDATE waits SET expires_at = now()")
        await eventually(lambda: sql(database_url, BLOCKED))
        server.send_signal(signal.SIGTERM)
        await assert_ends_quietly(server)
    jobs = await sql(database_url, "SELECT entrypoint, status::text FROM pgqueuer")
    assert jobs == [("ExpireWaits", "queued")]


async def test_a_client_that_connected_just_before_the_stop_is_answered(server, monkeypatch):
    monkeypatch.setattr("server.listening.ARRIVAL_SECONDS", PATIENCE_SECONDS)
    port = URL(server.owner.url).port
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    assert (await fetch(server.owner.http, f"{server.owner.url}/health"))[0] == 200  # it is serving
    server.app.web.stop()

    async def port_is_closed():
        return not any(each.is_serving() for each in server.app.web.servers)

    await eventually(port_is_closed)
    writer.write(b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n")
    assert (await reader.read()).startswith(b"HTTP/1.1 200")
    writer.close()
