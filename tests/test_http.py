"""GraphQL over HTTP, its two kinds of stream, and what all transports share."""

import asyncio
import hashlib
import json
import re
import signal
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from structlog.testing import capture_logs

from infra.settings import Settings
from schema.common import Usage
from schema.sessions import Session
from server import gate, streams
from server.origins import Origins
from services import session_lists
from subscriptions import sessions as subscriptions
from tests.support.client import FOLLOW, refused
from tests.support.model_server import Gate
from tests.support.team import colleague

JSON = "application/json"
GRAPHQL_JSON = "application/graphql-response+json"
SSE = "text/event-stream"
MULTIPART = "multipart/mixed;boundary=graphql;subscriptionSpec=1.0,application/json"
PING = {"query": "{ __typename }"}
PONG = {"data": {"__typename": "Query"}}
CREATE = {"query": "mutation { createSession(input: {}) { session { id } } }"}
SECRET = "the password is swordfish"


def request(client, body=None, *, method="POST", params=None, data=None, **headers):
    headers = client.headers | {name.replace("_", "-"): text for name, text in headers.items()}
    return client.http.request(
        method, client.endpoint, json=body, params=params, data=data, headers=headers
    )


async def answer(*arguments, **options):
    async with request(*arguments, **options) as response:
        text = await response.text()
    body = json.loads(text) if "json" in response.content_type else {}
    return SimpleNamespace(
        status=response.status,
        media_type=response.content_type,
        headers=response.headers,
        text=text,
        body=body,
        code=body["errors"][0]["extensions"]["code"] if "errors" in body else None,
    )


def follow(session_id, after=None):
    return {"query": FOLLOW, "variables": {"id": session_id, "after": after}}


def persisted(text, version=1):
    digest = hashlib.sha256(text.encode()).hexdigest()
    return {"persistedQuery": {"version": version, "sha256Hash": digest}}


async def test_accept_chooses_the_media_type(owner):
    for accept, media_type in {
        "": JSON,
        "*/*": JSON,
        JSON: JSON,
        GRAPHQL_JSON: GRAPHQL_JSON,
        f"{GRAPHQL_JSON}, {JSON}, {SSE}, multipart/mixed": GRAPHQL_JSON,
        MULTIPART: JSON,
    }.items():
        got = await answer(owner, PING, accept=accept)
        assert (got.status, got.media_type, got.body) == (200, media_type, PONG), accept
        assert got.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("{", "GRAPHQL_PARSE_FAILED"),
        ("{ nothing }", "GRAPHQL_VALIDATION_FAILED"),
        ("query($id: ID!) { session(id: $id) { id } }", "VALIDATION_FAILED"),
    ],
)
async def test_a_request_error_has_no_data_and_a_status_to_suit_the_client(owner, query, code):
    for accept, status in ((JSON, 200), (GRAPHQL_JSON, 400)):
        got = await answer(owner, {"query": query}, accept=accept)
        assert (got.status, got.code, list(got.body)) == (status, code, ["errors"])
    streamed = await answer(owner, {"query": query}, accept=SSE)
    assert (streamed.status, streamed.media_type) == (200, SSE)
    assert streamed.text == f"event: next\ndata: {got.text}\n\nevent: complete\ndata:\n\n"


async def test_a_field_error_is_a_200(owner):
    query = {"query": "{ sessions(first: 0) { nodes { id } } }"}
    got = await answer(owner, query, accept=GRAPHQL_JSON)
    assert (got.status, got.code, got.body["data"]) == (200, "VALIDATION_FAILED", None)
    assert got.body["errors"][0]["path"] == ["sessions"]


async def test_a_body_that_is_not_a_request_is_a_400(owner):
    for data in (b"", b"{", b'"\xff"', b"{}", b"[{}]", b'{"query":1}', b'{"variables":[]}'):
        got = await answer(owner, data=data, content_type=JSON)
        assert (got.status, got.code) == (400, "BAD_REQUEST"), data


async def test_get_runs_a_query(owner):
    session_id = await owner.create_session(title="Found")
    params = {
        "query": "query A { __typename } query B($id: ID!) { session(id: $id) { title } }",
        "operationName": "B",
        "variables": json.dumps({"id": session_id}),
    }
    got = await answer(owner, method="GET", params=params)
    assert got.body == {"data": {"session": {"title": "Found"}}}
    got = await answer(owner, method="GET", params=params | {"variables": "{"})
    assert (got.status, got.code) == (400, "BAD_REQUEST")


async def test_a_wrong_method_is_a_405(owner):
    got = await answer(owner, method="GET", params=CREATE)
    assert (got.status, got.code, got.headers["allow"]) == (405, "BAD_REQUEST", "POST")
    got = await answer(owner, CREATE, method="PUT")
    assert (got.status, got.code, got.headers["allow"]) == (405, "BAD_REQUEST", "GET, POST")
    assert await owner.query("{ sessions { nodes { id } } }") == {"nodes": []}


async def test_a_missing_or_wrong_credential_is_a_401(owner):
    for authorization in ("", "Bearer", "Bearer wrong", f"Basic {owner.key}", "Bearer é.é.é"):
        for accept in (JSON, SSE):
            got = await answer(owner, PING, authorization=authorization, accept=accept)
            assert (got.status, got.code) == (401, "UNAUTHENTICATED")
            assert got.headers["www-authenticate"] == "Bearer"


async def test_a_body_must_be_declared_as_json(owner):
    got = await answer(owner, PING, content_type="text/plain")
    assert (got.status, got.code) == (415, "BAD_REQUEST")
    assert (await answer(owner, PING, content_type="Application/JSON; charset=utf-8")).body == PONG


async def test_a_subscription_needs_a_media_type_that_streams(owner):
    got = await answer(owner, follow(await owner.create_session()), accept=JSON)
    assert (got.status, got.code) == (406, "BAD_REQUEST")


async def test_sse_carries_a_query_too(owner):
    got = await answer(owner, method="GET", params=PING, accept=SSE)
    assert got.text == (
        'event: next\ndata: {"data":{"__typename":"Query"}}\n\nevent: complete\ndata:\n\n'
    )


async def test_only_stored_events_have_an_sse_id(owner):
    query = 'subscription { converse(input: {text: "Hi"}) { __typename } }'
    text = (await answer(owner, {"query": query}, accept=SSE)).text
    events = re.findall(r'event: next\n(?:id: (\d+)\n)?data: .*"__typename":"(\w+)"', text)
    assert [seq for seq, kind in events if kind != "TextDelta"] == ["1", "2", "3", "4", "5"]
    assert {seq for seq, kind in events if kind == "TextDelta"} == {""}


async def test_last_event_id_overrides_after_seq(owner):
    session_id = (await owner.ask("Hi"))["sessionId"]
    async with owner.follow(session_id, 0, headers={"last-event-id": "3"}) as stream:
        await stream.until("UpToDate")
    assert stream.seqs == [4, 5]
    for wrong in ("x", "-1", "²", "6", "9" * 5000):
        async with owner.follow(session_id, 0, headers={"last-event-id": wrong}) as stream:
            assert (await refused(stream.next())).code == "VALIDATION_FAILED"


@pytest.mark.parametrize(
    ("accept", "heartbeat"), [(SSE, b":\n\n"), (MULTIPART, b"\r\n\r\n{}\r\n--graphql")]
)
async def test_a_quiet_stream_has_heartbeats(owner, monkeypatch, accept, heartbeat):
    monkeypatch.setattr(streams, "HEARTBEAT_SECONDS", 0.02)
    session_id = await owner.create_session()
    async with request(owner, follow(session_id), accept=accept) as response, asyncio.timeout(20):
        for _ in range(3):
            assert (await response.content.readuntil(heartbeat)).endswith(heartbeat)
        await owner.update_session(session_id, title="Renamed")
        assert (await response.content.readuntil(b"Renamed")).endswith(b"Renamed")


async def test_multipart_ends_with_its_error_and_the_last_boundary(owner):
    got = await answer(owner, follow("ses_unknown"), accept=MULTIPART)
    _, part, end = got.text.split("\r\n--graphql")
    (error,) = json.loads(part.partition("\r\n\r\n")[2])["payload"]["errors"]
    assert (error["extensions"]["code"], end) == ("NOT_FOUND", "--\r\n")


async def test_a_persisted_query_is_missed_then_stored(owner):
    by_hash = {"extensions": persisted(PING["query"])}
    missed = await answer(owner, by_hash)
    assert missed.code == "PERSISTED_QUERY_NOT_FOUND"
    assert missed.body["errors"][0]["message"] == "PersistedQueryNotFound"
    assert (await answer(owner, by_hash | PING)).body == PONG
    assert (await answer(owner, by_hash)).body == PONG
    params = {"extensions": json.dumps(by_hash["extensions"])}
    assert (await answer(owner, method="GET", params=params)).body == PONG


async def test_a_query_is_not_stored_under_another_hash(owner):
    by_hash = {"extensions": persisted(PING["query"])}
    assert (await answer(owner, by_hash | CREATE)).code == "BAD_REQUEST"
    assert (await answer(owner, by_hash)).code == "PERSISTED_QUERY_NOT_FOUND"
    assert (await answer(owner, {"extensions": persisted("", version=2)})).code == "BAD_REQUEST"


async def test_the_least_used_persisted_query_is_forgotten(owner):
    texts = [f"{{ __typename }} #{number}".ljust(90_000) for number in range(6)]
    for text in texts:
        await owner.query(text)
        assert (await answer(owner, {"extensions": persisted(texts[0])})).body == PONG
    got = await answer(owner, {"extensions": persisted(texts[1])})
    assert got.code == "PERSISTED_QUERY_NOT_FOUND"


@pytest.mark.parametrize(
    ("settings", "allowed", "others"),
    [
        (
            {},
            ["http://localhost:5173", "http://127.0.0.1:3000", "https://[::1]"],
            ["https://app.example", "http://localhost.example", "null"],
        ),
        (
            {"allowed_origins": "https://App.example:443/, http://b.example:81"},
            ["https://app.example", "http://b.example:81"],
            ["http://localhost:5173", "http://app.example", "https://app.example.test"],
        ),
        ({"public_url": "https://chat.example/api"}, ["https://chat.example"], ["https://example"]),
        ({"allowed_origins": "*"}, ["https://any.example"], []),
    ],
)
async def test_browser_origins(start, settings, allowed, others):
    owner = (await start(**settings)).owner
    for origin in allowed + others:
        expected = origin if origin in allowed else None
        preflight = await answer(
            owner,
            method="OPTIONS",
            origin=origin,
            access_control_request_method="POST",
            access_control_request_headers="authorization, content-type, last-event-id",
        )
        unauthenticated = await answer(owner, PING, origin=origin, authorization="")
        assert preflight.status == (200 if expected else 400)
        assert preflight.headers.get("access-control-allow-origin") == expected
        assert unauthenticated.headers.get("access-control-allow-origin") == expected


def test_localhost_is_not_allowed_by_a_server_that_others_can_reach():
    origins, host = Origins(Settings(), on_loopback=False), {"host": "chat.example"}
    assert not origins.allow_socket(host | {"origin": "http://localhost:5173"})
    assert origins.allow_socket(host | {"origin": "https://chat.example"})


async def test_the_rate_limit_counts_each_person_for_a_minute(start, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1000)
    monkeypatch.setattr(gate, "time", clock)
    owner = (await start(rate_limit=3)).owner
    ada, ada_again, ben = [await owner.guest(name) for name in ("ada", "ada", "ben")]
    assert [(await answer(ada, PING)).status for _ in range(3)] == [200, 200, 200]

    clock.monotonic = lambda: 1045
    got = await answer(ada_again, PING)
    assert (got.status, got.code, got.headers["retry-after"]) == (429, "RATE_LIMITED", "15")
    async with ada.using(transport="ws").subscribe(PING["query"]) as stream:
        error = await refused(stream.next())
    assert error.extensions == {"code": "RATE_LIMITED", "retryAfterSeconds": 15}
    assert (await answer(ben, PING)).status == 200

    clock.monotonic = lambda: 1060
    assert (await answer(ada, PING)).status == 200


async def test_wrong_keys_are_slowed_and_lock_nobody_out(server, owner, monkeypatch):
    clock, hold = SimpleNamespace(monotonic=lambda: 1e12), AsyncMock()
    monkeypatch.setattr(gate, "time", clock)
    monkeypatch.setattr(gate, "asyncio", SimpleNamespace(sleep=hold))
    wrong = [owner.using(key=f"wrong.key-{n}") for n in range(gate.MAX_WRONG_KEYS + 1)]
    assert {(await answer(each, PING)).status for each in wrong[1:]} == {401}
    hold.assert_not_awaited()
    got = await answer(wrong[0], PING)  # its client must still learn to get another
    assert (got.status, got.code, hold.await_count) == (401, "UNAUTHENTICATED", 1)

    guest = await owner.guest()
    for client in (owner, guest, await colleague(server)):
        assert (await answer(client, PING)).body == PONG
    assert (await answer(owner.using(key=guest.key[:-5]), PING)).status == 401
    clock.monotonic = lambda: 1e12 + 60
    assert (await answer(wrong[0], PING)).status == 401
    hold.assert_awaited_once_with(gate.HOLD_SECONDS)


async def test_a_rate_limit_of_zero_is_off(start):
    assert (await answer((await start(rate_limit=0)).owner, PING)).body == PONG


async def test_graphiql_and_its_files_need_no_credential(owner, http):
    async with http.get(f"{owner.url}/graphql", headers={"accept": "text/html"}) as page:
        files = re.findall(r'"(/static/[^"]+)"', await page.text())
    assert (page.status, page.content_type, len(files)) == (200, "text/html", 2)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    for path in files:
        async with http.get(owner.url + path) as file:
            assert (file.status, bool(await file.read())) == (200, True)


async def test_health_needs_no_credential(owner, http):
    async with http.get(f"{owner.url}/health") as response:
        assert (response.status, await response.json()) == (200, {"status": "ok"})


async def test_a_token_that_expires_ends_an_sse_stream(owner):
    session_id = await (await owner.guest()).create_session()
    guest = await owner.guest(ttlSeconds=2)
    async with guest.follow(session_id) as stream:
        await stream.until("UpToDate")
        assert (await refused(stream.next())).code == "TOKEN_EXPIRED"
        with pytest.raises(StopAsyncIteration):
            await stream.next()


async def test_a_stopping_server_tells_subscribers_to_come_back(spawn, model):
    model.script(["One ", Gate()])
    process = await spawn()
    owner = process.owner
    session_id = (await owner.send("Hi"))["session"]["id"]
    async with (
        owner.follow(session_id) as sse,
        owner.using(transport="ws").follow(session_id) as socket,
    ):
        for stream in (sse, socket):
            await stream.until_draft("One ")
        ending = asyncio.create_task(process.end(signal.SIGTERM))
        assert (await refused(sse.rest())).code == "SHUTTING_DOWN"
        assert (await refused(socket.rest())).code == 1012
    assert await ending == 0
    assert "Traceback" not in process.log.read_text()


def fail(*_):
    raise RuntimeError(SECRET)


def assert_masked(error, logs):
    (logged,) = [line for line in logs if line["event"] == "unexpected error"]
    assert error.message == "Something went wrong on the server."
    assert error.extensions == {"code": "INTERNAL", "requestId": logged["request_id"]}
    assert SECRET in str(logged["exc_info"])
    assert SECRET not in str(error)


async def test_an_internal_error_in_a_query_is_masked(owner, monkeypatch):
    monkeypatch.setattr(session_lists, "find_session", fail)
    with capture_logs() as logs:
        assert_masked(await refused(owner.session("ses_any")), logs)


@pytest.mark.parametrize("wrong", [lambda _: SECRET, lambda session: replace(session, seq=SECRET)])
async def test_a_value_that_the_schema_cannot_carry_is_masked(owner, monkeypatch, wrong):
    session_id = await owner.create_session()
    monkeypatch.setattr(Session, "of", lambda row, of=Session.of: wrong(of(row)))
    with capture_logs() as logs:
        assert_masked(await refused(owner.session(session_id, "seq")), logs)


async def test_an_internal_error_ends_a_subscription_masked(subscriber, monkeypatch):
    session_id = await subscriber.create_session()
    async with subscriber.follow(session_id) as stream:
        await stream.until("UpToDate")
        monkeypatch.setattr(subscriptions, "present", fail)
        with capture_logs() as logs:
            await subscriber.update_session(session_id, title="Renamed")
            assert_masked(await refused(stream.next()), logs)


async def test_an_internal_error_in_one_event_is_masked_and_the_next_arrives(
    subscriber, monkeypatch
):
    session_id = await subscriber.create_session()
    query = """subscription($id: ID!) { sessionEvents(sessionId: $id) {
      __typename ... on SessionChanged { session { title usage { inputTokens } } } } }"""
    async with subscriber.subscribe(query, id=session_id) as stream:
        await stream.until("UpToDate")
        with monkeypatch.context() as patch, capture_logs() as logs:
            patch.setattr(Usage, "of", fail)
            await subscriber.update_session(session_id, title="First")
            assert_masked(await refused(stream.next()), logs)
        await subscriber.update_session(session_id, title="Second")
        assert (await stream.next())["session"]["title"] == "Second"
