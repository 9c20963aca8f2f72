"""examples/deploy/nginx.conf, in a real nginx with TLS, in front of two servers."""

import asyncio
import json
import signal
import ssl
from contextlib import AsyncExitStack

import aiohttp
import pytest
from starlette.responses import JSONResponse
from yarl import URL

import app
from infra.extraction.formats import MAX_FILE_BYTES, MAX_RECORDING_BYTES
from server import streams
from server.requests import MAX_BODY_BYTES
from tests.support.client import CONVERSE, FOLLOW, Client, eventually, refused
from tests.support.files import fetch, upload
from tests.support.model_server import Gate
from tests.support.proxies import nginx
from tests.support.servers import OWNER_KEY
from tests.support.speech_server import silent_wav
from tests.support.stores import free_port

FORGED = {"x-forwarded-for": "203.0.113.9", "x-forwarded-proto": "https"}


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
async def behind_nginx(tmp_path, certificate, port):
    """Gives the owner as a client of nginx."""
    async with AsyncExitStack() as stack:

        async def put(*servers):
            ports = [URL(each.owner.url).port for each in servers]
            plain = await stack.enter_async_context(nginx(tmp_path, certificate, port, ports))
            connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=certificate))
            http = await stack.enter_async_context(aiohttp.ClientSession(connector=connector))
            client = Client(http, f"https://127.0.0.1:{port}", OWNER_KEY)
            client.plain_url = f"http://127.0.0.1:{plain}"
            return client

        yield put


@pytest.fixture
async def proxied(start, redis, tmp_path, port, behind_nginx):
    settings = {
        "redis_url": redis.url,
        "file_store": str(tmp_path / "files"),
        "public_url": f"https://127.0.0.1:{port}",
        "trusted_proxies": ["127.0.0.1"],
    }
    return await behind_nginx(await start(**settings), await start(**settings))


def as_multipart(client, query, **variables):
    body, accept = {"query": query, "variables": variables}, {"accept": "multipart/mixed"}
    return client.http.post(client.endpoint, json=body, headers=client.headers | accept)


async def test_each_transport_streams_token_by_token_and_has_heartbeats(
    proxied, model, monkeypatch
):
    for transport in ("sse", "ws"):
        model.script(["One ", first := Gate(), "two ", second := Gate(), "three"])
        client = proxied.using(transport=transport)
        async with client.converse("Count", clientMessageId=transport) as stream:
            for draft, gate in (("One ", first), ("One two ", second)):
                await stream.until_draft(draft)
                gate.open()
            assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "COMPLETED"

    model.script(["One ", first := Gate(), "two ", second := Gate(), "three"])
    async with asyncio.timeout(60):
        async with as_multipart(proxied, CONVERSE, input={"text": "Count"}) as response:
            for token, gate in ((b'"One "', first), (b'"two "', second)):
                while token not in await response.content.readline():
                    assert not response.content.at_eof()
                gate.open()
            assert b'"COMPLETED"' in await response.read()

        monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.01)
        async with as_multipart(proxied, FOLLOW, id=await proxied.create_session()) as response:
            while await response.content.readline() != b"{}\r\n":
                assert not response.content.at_eof()


async def test_limits_addresses_and_origins_are_antiphons_and_no_secret_is_logged(
    proxied, tmp_path
):
    http, url = proxied.http, proxied.url
    file = await upload(proxied, "large.txt", b"a line\n\n" * (MAX_FILE_BYTES // 8))
    assert file["url"].startswith(f"{url}/files/")
    status, content, headers = await fetch(http, file["url"])
    assert (status, len(content)) == (200, MAX_FILE_BYTES)
    assert "max-age" in headers["strict-transport-security"]
    memo = await upload(proxied, "long.wav", silent_wav(1).ljust(MAX_RECORDING_BYTES, b"\0"))
    assert memo["size"] == MAX_RECORDING_BYTES
    largest = json.dumps({"query": "{ __typename }"}).encode().ljust(MAX_BODY_BYTES)

    async def pieces():
        yield largest

    sent = proxied.headers | {"content-type": "application/json"}
    async with http.post(proxied.endpoint, data=pieces(), headers=sent) as response:
        assert await response.json() == {"data": {"__typename": "Query"}}

    async with http.get(f"{url}/graphql/", allow_redirects=False) as response:
        assert response.headers["location"] == proxied.endpoint
    async with http.ws_connect(proxied.endpoint, protocols=["graphql-transport-ws"], origin=url):
        pass
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await http.ws_connect(proxied.endpoint, origin="https://elsewhere.test")

    hook = (await proxied.create_webhook(await proxied.create_routine()))["webhookUrl"]
    for address, expected in ((hook, 202), (hook.replace(url, proxied.plain_url), 308)):
        async with http.post(address, json={}, allow_redirects=False) as response:
            assert response.status == expected

    async def logged():
        text = "".join(path.read_text() for path in tmp_path.glob("*.log"))
        return text.count("POST /hooks/") == 2 and text

    log = await eventually(logged)
    assert f"GET /files/{file['id']} 200" in log
    assert URL(file["url"]).query["token"] not in log and URL(hook).name not in log


async def test_forwarded_headers_count_only_from_a_trusted_proxy(
    start, redis, http, behind_nginx, monkeypatch
):
    async def tell(scope, receive, send):
        await JSONResponse([scope["scheme"], scope["client"][0]])(scope, receive, send)

    async def seen(http, url):
        return json.loads((await fetch(http, url, **FORGED))[1])

    monkeypatch.setattr(app, "build_routes", lambda *_: tell)
    *others, trusting = [
        await start(redis_url=redis.url, trusted_proxies=trusted)
        for trusted in ([], ["10.0.0.0/8"], ["127.0.0.0/8"])
    ]
    assert [await seen(http, each.owner.url) for each in others] == [["http", "127.0.0.1"]] * 2
    assert await seen(http, trusting.owner.url) == ["https", "203.0.113.9"]
    client = await behind_nginx(trusting, trusting)
    assert await seen(client.http, client.url) == ["https", "127.0.0.1"]  # nginx drops the forgery


async def test_servers_restart_in_turn_and_a_stream_resumes_on_the_other(
    spawn, redis, model, behind_nginx, tmp_path
):
    servers = await asyncio.gather(*(spawn(ANTIPHON_REDIS_URL=redis.url) for _ in range(2)))
    owner, done = await behind_nginx(*servers), Gate()
    hook = URL((await owner.create_webhook(await owner.create_routine()))["webhookUrl"])
    model.answer_with(lambda _: ["Half ", done, "done."])
    first, second = servers
    assert await second.end(signal.SIGTERM) == 0  # so that the turn and its stream are the first's
    session_id = await owner.create_session()
    async with owner.follow(session_id, 0) as before:
        await owner.send("Hi", sessionId=session_id)
        await before.until_draft("Half ")
        await second.start()
        first.send_signal(signal.SIGTERM)
        assert (await refused(before.rest())).code == "SHUTTING_DOWN"
    assert await first.ended() == 0
    async with owner.using(transport="ws").follow(session_id, before.seqs[-1]) as after:
        await after.until_draft("Half ")
        done.open()
        turn = (await after.until("TurnEnded"))["turn"]
    assert (turn["outcome"], turn["attempt"]) == ("COMPLETED", 2)
    seqs = before.seqs + after.seqs
    assert seqs == list(range(1, len(seqs) + 1))
    assert await owner.transcript(session_id) == ["Hi", "Half done."]

    for _ in servers:  # one of these finds a server down, which nginx would log with its address
        async with owner.http.post(owner.url + hook.path, json={}) as response:
            assert response.status == 202
    assert not any(hook.name in path.read_text() for path in tmp_path.glob("*.log"))
