"""The log: its format, its ids, and that nothing private gets into it."""

import asyncio
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from infra.redis_backend import RedisBackend
from tests.support import routines
from tests.support.client import refused
from tests.support.files import fetch, upload
from tests.support.model_server import API_KEY, Call, Cut, Raw, Refuse, StreamError, Think
from tests.support.receiver import Receiver
from tests.support.secrets import set_variable
from tests.support.servers import OWNER_KEY, SECRET_KEY, bare_environment
from tests.support.stores import RedisServer, free_port, sql

MARK = "zqmark"
# Postgres then quotes the row in its message, as it does for some faults of ours.
QUOTING = """CREATE FUNCTION quote_it() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW::text LIKE '%poison%' THEN RAISE 'cannot store %', NEW; END IF; RETURN NEW; END $$"""


async def id_of(client, path, **headers):
    async with client.http.get(client.url + path, headers=headers) as response:
        return response.headers["x-request-id"]


async def test_every_response_has_an_id_and_a_sane_one_is_kept(owner):
    paths = ["/graphql", "/graphql/", "/health", "/", "/widget.js", "/nowhere", "/files/fil_none"]
    ids = [await id_of(owner, path) for path in paths]
    ids += [await id_of(owner, "/health", **{"x-request-id": x}) for x in ("a b", "é", "x" * 129)]
    async with owner.socket() as socket:
        ids.append(socket._response.headers["x-request-id"])
    assert len({each for each in ids if re.fullmatch("req_[0-9a-f]{24}", each)}) == len(ids)
    for sane in ("x" * 128, "Root=1-67891233-abcdef", "f0e4c2f7-6c58-4916"):
        assert await id_of(owner, "/graphql", **{"x-request-id": sane}) == sane


async def converse(owner, model, host):
    """Turns that go well, and in every way wrong."""

    async def fail(call, request):
        return web.Response(status=500, text=MARK)

    async def hang_up(call, request):
        request.transport.write(f"{MARK}\r\n\r\n".encode())
        request.transport.close()

    await set_variable(owner, "WORKSPACE", "TOKEN", f"{MARK}-secret")
    for name, handler in {"echo": None, "fail": fail, "hang_up": hang_up}.items():
        await host.register(owner, name, handler=handler, url=f"{host.url}?token={MARK}")
    agent_id = await owner.create_agent(MARK, instructions=MARK)
    calls = [Call(name, {MARK: MARK}) for name in ("echo", "fail", "hang_up", MARK)]
    model.script([Think(MARK), MARK, *calls, Call("echo", f"{{{MARK}")], [MARK])
    assert (await owner.ask(MARK, agentId=agent_id))["text"].endswith(MARK)
    model.script([MARK, Cut()], [StreamError(MARK)], Refuse(429, MARK), Refuse(401, MARK + API_KEY))
    assert (await owner.ask(MARK))["outcome"] == "FAILED"
    model.script([Raw(f"data: {{{MARK}\n\n".encode())])
    await owner.ask(MARK)


async def misuse(owner):
    """Requests that are refused, on every route and at every stage."""
    http, url = owner.http, owner.url
    for query in (f'{{ "{MARK}', f"{{ {MARK} }}", f'{{ sessions(first: "{MARK}") {{ nodes }} }}'):
        await refused(owner.query(query))
    await refused(owner.send(MARK, sessionId=MARK))
    await refused(owner.using(key=MARK).send(MARK))
    await refused(owner.using(key=f"{MARK}.{MARK}.{MARK}").send(MARK))
    for path in ("graphql", "agui", "files", "hooks/a", "integrations", "exports", "oauth/a"):
        for address in (f"{url}/{path}?query={MARK}", f"{url}/{path}/{MARK}?token={MARK}"):
            for method in ("GET", "POST"):
                headers = owner.headers | {"content-type": "application/json", "origin": MARK}
                async with http.request(method, address, data=MARK, headers=headers) as response:
                    assert response.status < 500
    async with owner.socket() as socket:
        await socket.send_str(MARK)
        await socket.receive()
    upgrade = f"GET /{MARK} HTTP/1.1\r\nconnection: upgrade\r\nupgrade: "
    for request in (MARK, upgrade + MARK, f"{upgrade}websocket\r\nsec-websocket-key: {MARK}"):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        writer.write(f"{request}\r\n\r\n".encode())
        assert await reader.read(12)
        writer.close()
        await writer.wait_closed()


async def use_addresses_that_hold_tokens(owner, model):
    """Returns the tokens."""
    file = await upload(owner, f"{MARK}.txt", MARK)
    assert (await fetch(owner.http, file["url"]))[1] == MARK.encode()
    async with Receiver() as receiver:
        receiver.answers.append(500)
        fields = {"url": f"{receiver.url}?token={MARK}", "events": ["RUN_ENDED"]}
        await owner.mutate(
            "createWebhookEndpoint", "CreateWebhookEndpointInput", "__typename", **fields
        )
        routine_id = await owner.create_routine(MARK, instructions=MARK)
        hook = await owner.create_webhook(routine_id)
        await routines.set_active(owner, routine_id, True)
        model.script(Refuse(400, MARK))
        await routines.call(owner, hook, {MARK: MARK})
        await receiver.received(1)
    return [file["url"][-20:], hook["webhookUrl"].rpartition("/")[2]]


async def test_no_content_or_secret_is_logged_whatever_happens(spawn, database_url, model, host):
    await sql(database_url, QUOTING)
    await sql(
        database_url,
        "CREATE TRIGGER q BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION quote_it()",
    )
    server = await spawn(
        ANTIPHON_LOG_LEVEL="DEBUG",
        ANTIPHON_MODEL_RETRY_SECONDS="0.01",
        ANTIPHON_DATABASE_URL=f"{database_url}&password={MARK}",
        ANTIPHON_REDIS_URL=f"redis://:{MARK}@127.0.0.1:{free_port()}",
    )
    owner = server.owner
    await converse(owner, model, host)
    await misuse(owner)
    tokens = await use_addresses_that_hold_tokens(owner, model)

    owner.headers["x-request-id"] = "mine"
    over_http = await refused(owner.send(f"{MARK} poison"))
    async with owner.using(transport="ws").converse(
        f"{MARK} poison", clientMessageId="1"
    ) as stream:
        over_socket = await refused(stream.next())
    model.script([f"{MARK} poison"])
    turn = await owner.ask(MARK)
    assert [over_http.code, over_socket.code, turn["error"]["code"]] == ["INTERNAL"] * 3
    assert await server.end(signal.SIGTERM) == 0

    log = server.log.read_text()
    assert [each for each in (MARK, API_KEY, OWNER_KEY, SECRET_KEY, *tokens) if each in log] == []
    lines = [json.loads(line) for line in log.splitlines()]
    assert all({"event", "level", "timestamp"} <= line.keys() for line in lines)
    first, second, third = [line for line in lines if "exception" in line]
    assert first["request_id"] == over_http.extensions["requestId"] == "mine"
    assert second["request_id"] == over_socket.extensions["requestId"]
    assert second["request_id"].endswith(".1")
    assert [third[key] for key in ("request_id", "session_id", "turn_id")] == [
        "mine",
        turn["sessionId"],
        turn["id"],
    ]
    assert "RaiseError (P0001)" in third["exception"] and "commit.py" in third["exception"]
    assert {"Invalid HTTP request received.", "a tool call ended"} < {x["event"] for x in lines}
    assert any(line.get("route") == "/hooks/{trigger}/{token}" for line in lines)
    assert any("run_id" in line for line in lines if line["event"] == "a model call failed")


async def test_a_worker_logs_a_queued_turn_under_its_request(start, spawn, redis, model):
    owner = (await start(redis_url=redis.url, max_turns=0)).owner
    worker = await spawn("worker", ANTIPHON_REDIS_URL=redis.url)
    owner.headers["x-request-id"] = "mine"
    model.script(Refuse(400))
    turn = await owner.ask("Hi")
    line = json.loads(worker.log.read_text().splitlines()[0])
    assert (line["request_id"], line["turn_id"]) == ("mine", turn["id"])


async def test_a_signal_that_redis_quotes_in_its_refusal_is_not_logged():
    with RedisServer("--rename-command", "PUBLISH", "") as redis, capture_logs() as logs:
        backend = RedisBackend(redis.url, ["channel"], lambda: None)
        await backend.connect()
        await backend.publish("channel", MARK)
        await backend.disconnect()
    assert "unknown command" in logs[0]["reason"] and MARK not in str(logs)


STRAYS = """
import asyncio, logging, sys, threading, warnings
import structlog
from infra.logs import configure_logs, take_over_other_output
from infra.settings import Settings

configure_logs(Settings())
take_over_other_output()
private, library = sys.argv[1], logging.getLogger("library")

def fail(*_):
    try:
        open(private)
    except OSError as error:
        raise ExceptionGroup(private, [KeyError(private)]) from error

class Doomed:
    __del__ = fail

async def main():
    asyncio.get_running_loop().call_soon(fail, private)
    await asyncio.sleep(0)

structlog.get_logger().warning("below the level")
structlog.get_logger().error("ours", reason=ValueError(private))
library.error("Gave %s up after %d tries", private, 3)
library.error(f"Gave {private} up")
library.error(ValueError(private))
warnings.warn(private)
(thread := threading.Thread(target=fail, name=private)).start()
thread.join()
Doomed()
asyncio.run(main())
fail()
"""


@pytest.mark.parametrize("form", ["json", "text"])
def test_libraries_and_python_itself_log_in_our_format_and_quote_nothing(form):
    environment = bare_environment(ANTIPHON_LOG_FORMAT=form, ANTIPHON_LOG_LEVEL="error")
    command, root = [sys.executable, "-c", STRAYS, MARK], Path(__file__).parent.parent
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    log = done.stderr
    assert (done.returncode, MARK in log, "below the level" in log) == (1, False, False)
    assert "Gave <hidden> up after 3 tries" in log
    assert log.count("FileNotFoundError (ENOENT)") == log.count("KeyError") == 4
    if form == "json":
        assert len([json.loads(line) for line in log.splitlines()]) == 8
    else:
        assert re.match(r"[\d-]+ [\d:]+ \[error *\] ours +reason=ValueError\n", log)
