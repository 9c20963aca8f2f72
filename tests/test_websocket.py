"""The graphql-transport-ws protocol."""

import aiohttp
import pytest

from server import websocket
from tests.support.client import FOLLOW, eventually, receive, refused
from tests.support.model_server import Gate

PROTOCOL = "graphql-transport-ws"
PING = "{ __typename }"


def connect(client, protocol=PROTOCOL, **options):
    return client.http.ws_connect(client.endpoint, protocols=[protocol], **options)


async def subscribe(socket, operation_id, query, **variables):
    payload = {"query": query, "variables": variables}
    await socket.send_json({"type": "subscribe", "id": operation_id, "payload": payload})


async def close_code(socket):
    return (await refused(receive(socket))).code


async def error_of(socket):
    message = await receive(socket)
    assert message["type"] == "error", message
    return message["id"], message["payload"][0]["extensions"]["code"]


async def result_of(socket, operation_id):
    result = await receive(socket)
    assert (result["id"], result["type"]) == (operation_id, "next")
    assert await receive(socket) == {"id": operation_id, "type": "complete"}
    return result["payload"]


async def assert_quiet(socket):
    await socket.send_json({"type": "pong"})
    await socket.send_json({"type": "ping"})
    assert await receive(socket) == {"type": "pong"}


async def test_queries_and_mutations_run_on_a_socket(owner):
    async with owner.socket() as socket:
        create = 'mutation { createSession(input: {title: "Né"}) { session { title } } }'
        await subscribe(socket, "a", create)
        made = await result_of(socket, "a")
        await subscribe(socket, 'a "quoted" id', "{ sessions { nodes { title } } }")
        listed = await result_of(socket, 'a "quoted" id')
    assert made == {"data": {"createSession": {"session": {"title": "Né"}}}}
    assert listed == {"data": {"sessions": {"nodes": [{"title": "Né"}]}}}


async def test_an_error_ends_only_its_operation(owner):
    async with owner.socket() as socket:
        for query, code in (
            ("{", "GRAPHQL_PARSE_FAILED"),
            ("{ nothing }", "GRAPHQL_VALIDATION_FAILED"),
            (None, "BAD_REQUEST"),
            ('subscription { sessionEvents(sessionId: "x") { seq } }', "NOT_FOUND"),
        ):
            await subscribe(socket, "1", query)
            assert await error_of(socket) == ("1", code)
        await assert_quiet(socket)


async def test_the_older_subprotocol_is_4406(owner):
    async with connect(owner, "graphql-ws") as socket:
        assert await close_code(socket) == 4406


async def test_subscribing_before_the_acknowledgement_is_4401(owner):
    async with connect(owner) as socket:
        await subscribe(socket, "1", PING)
        assert await close_code(socket) == 4401


async def test_a_missing_or_wrong_credential_is_4403(owner):
    wrong = ("Bearer wrong", "Bearer \ud800\x00", 7, ["Bearer"])
    for payload in (None, {}, "text", *({"authorization": each} for each in wrong)):
        async with connect(owner) as socket:
            await socket.send_json({"type": "connection_init", "payload": payload})
            assert await close_code(socket) == 4403, payload


async def test_the_credential_can_be_named_as_the_header_is(owner):
    async with connect(owner) as socket:
        payload = {"Authorization": f"Bearer {owner.key}"}
        await socket.send_json({"type": "connection_init", "payload": payload})
        assert await receive(socket) == {"type": "connection_ack"}


async def test_only_a_socket_that_never_initialises_is_4408(owner, monkeypatch):
    monkeypatch.setattr(websocket, "INIT_SECONDS", 1)
    async with owner.socket() as initialised, connect(owner) as silent:
        assert await close_code(silent) == 4408
        await assert_quiet(initialised)


async def test_initialising_twice_is_4429(owner):
    async with owner.socket() as socket:
        await socket.send_json({"type": "connection_init", "payload": owner.headers})
        assert await close_code(socket) == 4429


async def test_what_is_not_a_message_is_4400(owner):
    for text in (
        "{",
        "[]",
        "[" * 100_000,
        '{"type": "start"}',
        '{"type": "complete"}',
        '{"type": "subscribe", "id": "1"}',
        '{"type": "subscribe", "id": 1, "payload": {}}',
    ):
        async with owner.socket() as socket:
            await socket.send_str(text)
            assert await close_code(socket) == 4400, text
    async with owner.socket() as socket:
        await socket.send_bytes(b'{"type": "ping"}')
        assert await close_code(socket) == 4400
    async with connect(owner) as socket:
        await socket.send_json({"type": "ping", "payload": {"padding": "x" * 70_000}})
        assert await close_code(socket) == 4400


async def test_an_id_that_is_in_use_is_4409(owner):
    session_id = await owner.create_session()
    async with owner.socket() as socket:
        await subscribe(socket, "1", FOLLOW, id=session_id)
        await receive(socket)
        await subscribe(socket, "1", PING)
        assert await close_code(socket) == 4409


async def test_an_id_is_free_as_soon_as_its_operation_is_completed(owner):
    first, second = await owner.create_session(), await owner.create_session()
    async with owner.socket() as socket:
        await subscribe(socket, "1", PING)
        await result_of(socket, "1")
        await subscribe(socket, "1", FOLLOW, id=first)
        await receive(socket)
        await socket.send_json({"type": "complete", "id": "1"})
        await socket.send_json({"type": "complete", "id": "never used"})
        await subscribe(socket, "1", FOLLOW, id=second)
        await receive(socket)
        for session_id in (first, second):
            await owner.update_session(session_id, title="Renamed")
        changed = await receive(socket)
        assert changed["payload"]["data"]["sessionEvents"]["session"]["id"] == second
        await assert_quiet(socket)


async def test_a_socket_runs_200_operations_at_once(owner):
    session_id = await owner.create_session()
    ids = {str(number) for number in range(200)}
    async with owner.socket() as socket:
        for operation_id in ids:
            await subscribe(socket, operation_id, FOLLOW, id=session_id)
        started = [await receive(socket) for _ in ids]
        assert {each["id"] for each in started if each["type"] == "next"} == ids
        await subscribe(socket, "more", PING)
        assert await error_of(socket) == ("more", "LIMIT_EXCEEDED")
        await socket.send_json({"type": "complete", "id": "0"})
        await subscribe(socket, "more", PING)
        assert "data" in await result_of(socket, "more")
        await owner.update_session(session_id, title="Renamed")
        assert {(await receive(socket))["id"] for _ in range(199)} == ids - {"0"}


async def test_leaving_ends_what_a_client_was_running(subscriber, model):
    model.script(["One ", Gate()])
    async with subscriber.converse("Hi", clientMessageId="a", cancel=True) as stream:
        await stream.until_draft("One ")
    await model.wait_for_aborts(1)
    assert model.aborted == 1


def socket_in(server):
    connections = server.app.web.server_state.connections
    (socket,) = [each for each in connections if hasattr(each, "keepalive_timeout")]
    return socket


@pytest.mark.parametrize(
    "end",
    [lambda ours: ours.keepalive_timeout(), lambda ours: ours.data_received(b"\xff\xff" * 8)],
    ids=["no pong", "a broken frame"],
)
async def test_an_event_for_a_socket_that_uvicorn_has_just_closed_finds_it_gone(server, owner, end):
    async with owner.socket():
        end(ours := socket_in(server))
        with pytest.raises(OSError):  # which ASGI prescribes, and Starlette takes for a disconnect
            await ours.send({"type": "websocket.send", "text": "{}"})


def fall_behind(ours):
    ours.transport.write(b"\x81\x7e\xff\xff".ljust(4 + 0xFFFF) * 500)  # more than is read


def say_goodbye(ours):
    ours.data_received(b"\x88\x82\0\0\0\0\x03\xe8")


@pytest.mark.parametrize(
    "end",
    [
        lambda ours: ours.keepalive_timeout(),
        lambda ours: (say_goodbye(ours), ours.send_keepalive_ping()),
    ],
    ids=["no pong", "it has closed"],
)
async def test_a_socket_that_does_not_read_is_let_go(server, owner, monkeypatch, end):
    monkeypatch.setattr("server.listening.LINGER_SECONDS", 0.05)
    async with owner.socket():
        fall_behind(ours := socket_in(server))
        end(ours)

        async def is_gone():
            return ours not in server.app.web.server_state.connections

        await eventually(is_gone)


async def test_a_stop_passes_over_a_socket_that_is_behind_and_has_closed(server, owner):
    async with owner.socket():
        fall_behind(ours := socket_in(server))
        say_goodbye(ours)
        ours.shutdown()  # as uvicorn does for each in turn, so that an error would strand the rest
        assert ours.transport.is_closing()
        ours.transport.abort()


async def test_operations_count_until_a_slow_client_is_told_of_their_end(
    server, owner, monkeypatch
):
    monkeypatch.setattr(websocket, "MAX_OPERATIONS", 2)
    async with owner.socket() as socket:
        (ours := socket_in(server)).pause_writing()
        for number in range(3):
            await subscribe(socket, str(number), "{")
            await owner.query(PING)  # by when that has failed
        ours.resume_writing()
        errors = dict([await error_of(socket) for _ in range(3)])
        assert errors["2"] == "LIMIT_EXCEEDED"


async def test_a_token_that_expires_closes_busy_and_idle_sockets_with_4403(owner):
    session_id = await (await owner.guest()).create_session()
    guest = (await owner.guest(ttlSeconds=2)).using(transport="ws")
    async with guest.socket() as idle, guest.follow(session_id) as stream:
        await stream.until("UpToDate")
        assert (await refused(stream.next())).code == 4403
        assert await close_code(idle) == 4403


async def test_a_revoked_key_closes_its_sockets_with_4403(owner):
    made = await owner.mutate("createApiKey", "CreateApiKeyInput", "secret apiKey { id }", name="a")
    holder = owner.using(key=made["secret"], transport="ws")
    async with holder.socket() as idle, holder.follow(await owner.create_session()) as stream:
        await stream.until("UpToDate")
        key_id = made["apiKey"]["id"]
        await owner.mutate("revokeApiKey", "ApiKeyIdInput", "apiKey { id }", apiKeyId=key_id)
        assert (await refused(stream.next())).code == 4403
        await subscribe(idle, "1", PING)
        assert await close_code(idle) == 4403


async def test_a_stopping_server_closes_an_idle_socket_with_1012(server, owner):
    async with owner.socket() as socket:
        server.app.web.stop()
        assert await close_code(socket) == 1012


@pytest.mark.parametrize(
    ("settings", "allowed", "other"),
    [
        ({}, "http://localhost:5173", "https://app.example"),
        ({"allowed_origins": "https://app.example"}, "https://app.example", "http://localhost:1"),
    ],
)
async def test_a_socket_is_open_only_to_allowed_origins(start, settings, allowed, other):
    owner = (await start(**settings)).owner
    for origin in (allowed, owner.url, None):
        async with connect(owner, origin=origin) as socket:
            await assert_quiet(socket)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await connect(owner, origin=other)
