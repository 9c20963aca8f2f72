"""The limits on a request, whichever operation it holds, and on the routes beside GraphQL."""

import asyncio
import gzip
import json
from datetime import UTC, date, datetime, timedelta
from functools import partial

from yarl import URL

from benchmarks.limits.cases import INVALID, MB, json_of, limit, names, padded, text, word
from benchmarks.limits.installations import with_slack
from infra.settings import Settings
from infra.text import MAX_JSON_DEPTH
from integrations.common.base import Integration
from integrations.common.intake import MAX_EVENT_VALUES
from integrations.github.integration import GitHub
from server import documents, heads, limits, listening, operations, requests, webhooks, websocket
from server.agui import request as agui_request
from services import paging
from services.activity import buckets
from services.runs.queueing import MAX_INPUT_BYTES
from services.transcripts.document import FORMAT
from services.usage import reports
from tests.support import agui, github, slack
from tests.support.client import FOLLOW, ApiError, SocketClosed, receive, refused
from tests.support.model_server import Call
from tests.test_limits import PING, WITH_METADATA, aliased, nested

LIMITS, ROUTES = [], []
on_request, on_route = partial(limit, LIMITS), partial(limit, ROUTES)


@on_request("The address and headers", heads.MAX_HEAD_BYTES, "bytes", "HTTP 431", quick=True)
async def head(rig, size):
    url = URL(rig.owner.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    rig.stack.callback(writer.close)
    async with rig.trying():
        writer.write(
            b"GET /health HTTP/1.1\r\nhost: localhost\r\nx: ".ljust(size - 4, b"a") + b"\r\n\r\n"
        )
        await writer.drain()
        status = (await reader.readline()).split()[1].decode()
    return None if status == "200" else f"HTTP {status}"


@on_request("A body", requests.MAX_BODY_BYTES, "bytes")
async def _body(rig, size):
    async with rig.trying():
        assert b"Query" in await rig.post("/graphql", padded(b'{"query": "{__typename}"}', size))


@on_request("A body or a socket's message", requests.MAX_JSON_VALUES, "JSON values")
async def _values(rig, count):
    async with rig.trying():
        await rig.owner.query(PING, unused=[0] * (count - 4))


@on_request("The variables, counting each use", requests.MAX_JSON_VALUES, "JSON values")
async def _uses(rig, count):
    """One variable is used 50 times, and another three times."""

    def uses(name, times):
        field = f"sessions(filter: {{metadata: ${name}}}) {{ __typename }}"
        return " ".join(f"{name}{number}: {field}" for number in range(times))

    query = f"query($a: JSON, $b: JSON) {{ {uses('a', 50)} {uses('b', 3)} }}"
    few = next(size for size in range(1, 51) if (count - 3 * size) % 50 == 0)
    values = {"a": [0] * ((count - 3 * few) // 50 - 1), "b": [0] * (few - 1)}
    async with rig.trying():
        if errors := (await rig.owner.raw(query, **values)).get("errors"):
            raise ApiError(errors)


@on_request("A `JSON` value, and JSON from a model or a tool", MAX_JSON_DEPTH, "levels")
async def _json_depth(rig, depth):
    value = json.loads("[" * depth + "]" * depth)
    async with rig.trying():
        assert await rig.owner.query(WITH_METADATA, m=value) == {"session": {"metadata": value}}


@on_request("A document", documents.MAX_DOCUMENT_CHARACTERS, "characters")
async def _document(rig, size):
    async with rig.trying():
        await rig.owner.query(PING.ljust(size))


@on_request("A document", documents.MAX_DOCUMENT_TOKENS, "tokens")
async def _tokens(rig, count):
    query = f"{{ sessions(filter: {{metadata: [{'1 ' * (count - 16)}]}}) {{ __typename }} }}"
    async with rig.trying():
        await rig.owner.query(query)


@on_request("An operation's depth, outside introspection", limits.MAX_DEPTH, "fields")
async def _depth(rig, depth):
    async with rig.trying():
        await rig.owner.query(nested(['session(id: "x")', *["parent"] * (depth - 2), "id"]))


@on_request("An operation, counting each use of a fragment", limits.MAX_ALIASES, "aliases")
async def _aliases(rig, count):
    async with rig.trying():
        query = f"{{ viewer {{ {aliased(count, '__typename')} }} }}"
        assert len(await rig.owner.query(query)) == count


@on_request("An alias", limits.MAX_ALIAS_CHARACTERS, "characters", quick=True)
async def _alias(rig, size):
    async with rig.trying():
        assert [*await rig.owner.query(f"{{ viewer {{ {word(size)}: __typename }} }}")] == [
            word(size)
        ]


@on_request("An operation's [cost](transports.md#limits)", limits.MAX_COST, "")
async def _cost(rig, cost):
    """A page of 100 costs 1,120, and each message in each of them adds 1,200."""
    pages, rest = [], cost
    while rest > 5000:
        size = min(100, (rest - 3120) // 1200)
        inner = f"nodes {{ messages(last: {size}) {{ nodes {{ id }} }} }}"
        pages.append(f"p{len(pages)}: sessions(first: 100) {{ {inner} }}")
        rest -= 3120 + 1200 * size
    query = f"{{ {' '.join(pages)} {_ones(rest)}"
    async with rig.trying():
        if errors := (await rig.owner.raw(query)).get("errors"):
            raise ApiError(errors)


def _ones(count):
    """Ends an operation with fields that cost 1 each, by fragments that double."""
    spreads = [f"...F{bit}" for bit in range(count.bit_length()) if count >> bit & 1]
    doubles = [
        f"fragment F{bit} on Query {{ ...F{bit - 1} ...F{bit - 1} }}"
        for bit in range(1, count.bit_length())
    ]
    return f"{' '.join(spreads)} }} fragment F0 on Query {PING} {' '.join(doubles)}"


@on_request("An answer or an event", operations.MAX_ANSWER_VALUES, "values", margin=1000)
async def _answer_values(rig, count):
    """A list of zeros, under 100 aliases."""
    part = {"type": "toolCall", "name": "a", "state": "SUCCEEDED", "result": [0] * (count // 100)}
    file = {"format": FORMAT, "version": 1, "messages": [{"role": "ASSISTANT", "parts": [part]}]}
    session_id = json.loads(await rig.post("/imports/sessions", compact(file)))["id"]
    calls = f"parts {{ ... on ToolCall {{ {aliased(100, 'result')} }} }}"
    async with rig.trying():
        page = await rig.owner.session(session_id, f"messages {{ nodes {{ {calls} }} }}")
    assert [*page["messages"]["nodes"][0]["parts"][0].values()] == [part["result"]] * 100


@on_request("A page", paging.MAX_PAGE_SIZE, "items")
async def _page(rig, size):
    session_id = await rig.owner.import_session(*names(101))
    async with rig.trying():
        page = await rig.owner.session(session_id, f"messages(last: {size}) {{ nodes {{ id }} }}")
    assert len(page["messages"]["nodes"]) == size


@on_request("An answer or an event", paging.MAX_ANSWER_CHARACTERS, "characters", margin=5000)
async def _answer(rig, size):
    count = -(-size // 100_000_000)
    texts = [word(-(-size // 100 // count))] * count
    session_id = await rig.owner.import_session(*texts)
    async with rig.trying():
        page = await rig.owner.session(
            session_id, f"messages {{ nodes {{ {aliased(100, 'text')} }} }}"
        )
    assert [[*node.values()] for node in page["messages"]["nodes"]] == [texts * 100]


@on_request("A socket's message", requests.MAX_BODY_BYTES, "bytes", "close 1009")
async def _message(rig, size):
    return await in_fragments(rig, [size])


@on_request("A socket's message", listening.MAX_FRAGMENTS, "fragments", "close 1009")
async def _fragments(rig, count):
    return await in_fragments(rig, [20] * count)


async def in_fragments(rig, sizes):
    """By hand, since clients choose their own fragments. It reads only once all is sent."""
    url = URL(rig.owner.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    rig.stack.callback(writer.close)
    writer.write(
        b"GET /graphql HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\nupgrade: websocket\r\n"
        b"sec-websocket-version: 13\r\nsec-websocket-key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n"
        b"sec-websocket-protocol: graphql-transport-ws\r\n\r\n"
    )
    await reader.readuntil(b"\r\n\r\n")

    def header(size, first=True, last=True):
        return bytes([last << 7 | first, 0x80 | 127]) + size.to_bytes(8) + bytes(4)

    async def answer():
        kind, size = await reader.readexactly(2)
        body = await reader.readexactly(size)
        if kind == 0x88:
            raise SocketClosed(int.from_bytes(body[:2]))
        return json.loads(body)["type"]

    async def send():
        for place, size in enumerate(sizes):
            writer.write(header(size, not place, place == len(sizes) - 1))
            async for piece in padded(b"" if place else b'{"type":"ping"}', size):
                writer.write(piece)
                await writer.drain()

    init = json.dumps({"type": "connection_init", "payload": rig.owner.headers}).encode()
    writer.write(header(len(init)) + init)
    assert await answer() == "connection_ack"
    async with rig.trying():
        await send()
        assert await answer() == "pong"


@on_request(
    "A socket's message before the acknowledgement",
    websocket.MAX_INIT_CHARACTERS,
    "characters",
    "close 4400",
)
async def _init(rig, size):
    connecting = rig.owner.http.ws_connect(rig.owner.endpoint, protocols=[websocket.PROTOCOL])
    message = json.dumps({"type": "connection_init", "payload": rig.owner.headers})
    async with connecting as socket, rig.trying():
        await socket.send_str(message.ljust(size))
        assert await receive(socket) == {"type": "connection_ack"}


@on_request(
    "An operation's id on a socket",
    websocket.MAX_ID_CHARACTERS,
    "characters",
    "close 4400",
    quick=True,
)
async def _operation_id(rig, size):
    async with rig.owner.socket() as socket, rig.trying():
        await socket.send_json({"type": "subscribe", "id": text(size), "payload": {"query": PING}})
        assert (await receive(socket))["id"] == text(size)


@on_request("A socket", websocket.MAX_OPERATIONS, "operations at once")
async def _operations(rig, count):
    payload = {"query": FOLLOW, "variables": {"id": await rig.owner.create_session()}}
    async with rig.owner.socket() as socket, rig.trying():
        for name in names(count):
            await socket.send_json({"type": "subscribe", "id": name, "payload": payload})
        answers = [await receive(socket) for _ in range(count)]
        if errors := [one["payload"] for one in answers if one["type"] == "error"]:
            assert len(errors) == count - websocket.MAX_OPERATIONS
            raise ApiError(errors[0])


_RATE = Settings.model_fields["rate_limit"].default


@on_request(
    "A key and person in one process, unless `ANTIPHON_RATE_LIMIT` is set",
    _RATE,
    "requests a minute",
    "RATE_LIMITED",
    seconds=60,
)
async def _rate(rig, count):
    async def codes(client, count):
        async def some(share):
            return [(await client.raw(PING)).get("errors") for _ in range(share)]

        shares = [len(range(start, count, 20)) for start in range(20)]
        return [one for part in await asyncio.gather(*map(some, shares)) for one in part if one]

    guest = await rig.owner.guest()  # who finds out when the next minute begins
    while not await codes(guest, 1000):
        pass
    await asyncio.sleep((await refused(guest.query(PING))).extensions["retryAfterSeconds"])
    async with rig.trying():
        if errors := await codes(rig.owner, count):
            raise ApiError(errors[0])


@on_request("`activitySeries`", buckets.MAX_BUCKETS, "buckets", quick=True)
async def _buckets(rig, count):
    since = datetime(2020, 1, 1, tzinfo=UTC)
    span = {"since": since.isoformat(), "until": (since + timedelta(hours=count)).isoformat()}
    query = "query($f: ActivityFilter!) { activitySeries(filter: $f, interval: HOUR) { runCount } }"
    async with rig.trying():
        await rig.owner.query(query, f=span)


@on_request("`usageReport`", reports.MAX_DAYS, "days", INVALID, quick=True)
async def _report(rig, days):
    until = date(2020, 1, 1) + timedelta(days - 1)
    async with rig.trying():
        await rig.owner.query(
            f'{{ usageReport(since: "2020-01-01", until: "{until}") {{ __typename }} }}'
        )


async def call_hook(rig, body, filter=None, **headers):
    """The input of the run that it starts, if any."""
    hook = await rig.owner.create_webhook(await rig.owner.create_routine(), filter=filter)
    async with rig.trying(but=["triggers"]):  # which keep their last call
        run_id = json.loads(await rig.post(hook["webhookUrl"], body, **headers))["runId"]
    return run_id and (await rig.owner.run(run_id))["input"]


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


@on_route("A [webhook call](routines.md)", MAX_INPUT_BYTES, "bytes")
async def _hook(rig, size):
    assert await call_hook(rig, compact(json_of(size))) == json_of(size)


@on_route("A webhook call, unpacked", MAX_INPUT_BYTES, "bytes", quick=True)
async def _gzipped_hook(rig, size):
    body = gzip.compress(compact(json_of(size)))
    assert await call_hook(rig, body, **{"content-encoding": "gzip"}) == json_of(size)


@on_route("A webhook call's form", webhooks.MAX_FORM_FIELDS, "fields", "kept as text", quick=True)
async def _form(rig, count):
    body = "&".join(f"{name}=1" for name in names(count))
    kind = {"content-type": "application/x-www-form-urlencoded"}
    given = await call_hook(rig, body.encode(), **kind)
    assert given in ({"raw": body}, dict.fromkeys(names(count), "1"))
    return "kept as text" if "raw" in given else None


@on_route(
    "A header of a form's part",
    webhooks.MAX_PART_HEADER_CHARACTERS,
    "characters",
    "kept as text",
    quick=True,
)
async def _part_header(rig, size):
    name = word(size - len('form-data; name=""'))
    body = f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n1\r\n--b--'
    kind = {"content-type": "multipart/form-data; boundary=b"}
    given = await call_hook(rig, body.encode(), **kind)
    assert given in ({"raw": body}, {name: "1"})
    return "kept as text" if "raw" in given else None


@on_route(
    "A webhook call's `Idempotency-Key`", webhooks.MAX_KEY_CHARACTERS, "characters", "BAD_REQUEST"
)
async def _hook_key(rig, size):
    await call_hook(rig, b"{}", **{"idempotency-key": word(size)})


@on_route("An [AG-UI](ag-ui.md) run", agui_request.MAX_NEW_MESSAGES, "new messages")
async def _agui_messages(rig, count):
    said = [agui.user(name, name) for name in names(count)]
    async with rig.trying():
        await rig.post("/agui", compact({"threadId": "t", "runId": "r", "messages": said}))
    assert all(name in str(rig.model.requests[-1].messages) for name in names(count))


@on_route("An [AG-UI](ag-ui.md) run", agui_request.MAX_RESUMED, "entries in `resume`")
async def _agui_resumed(rig, count):
    """They all answer one question."""
    rig.model.script(Call("ask_questions", {"questions": [{"id": "why", "text": "Why?"}]}))
    run = {"threadId": "t", "runId": "r", "messages": [agui.user("Hi", "u")]}
    *_, last = (await rig.post("/agui", compact(run))).split(b"data: ")
    (interrupt,) = json.loads(last)["outcome"]["interrupts"]
    entries = [{"interruptId": interrupt["id"], "status": "cancelled"}] * count
    async with rig.trying():
        assert b"RUN_FINISHED" in await rig.post("/agui", compact(run | {"resume": entries}))


@on_route("An AG-UI message's `id`", agui_request.MAX_ID_CHARACTERS, "characters", INVALID)
async def _agui_id(rig, size):
    body = compact({"threadId": "t", "runId": "r", "messages": [agui.user("Hi", text(size))]})
    async with rig.trying():
        assert b"RUN_FINISHED" in await rig.post("/agui", body)


async def from_github(rig, body, size=None):
    await github.add_app(rig.owner, stand_in := await rig.enter(github.GitHub(rig.owner.http)))
    secret = stand_in.credentials()["webhookSecret"]
    headers = github.signed("push", body.ljust(min(size or 0, 30 * MB)), secret)
    async with rig.trying():
        await rig.post("/integrations/github", padded(body, size or 0), **headers)


@on_route("An event from [GitHub](github.md)", GitHub.max_body_bytes, "bytes")
async def _github(rig, size):
    await from_github(rig, b"{}", size)


@on_route("An event from [GitHub](github.md)", MAX_EVENT_VALUES, "JSON values")
async def github_values(rig, count):
    await from_github(rig, compact({"a": [0] * (count - 2)}))


@on_route("An event from [Slack](slack.md)", Integration.max_body_bytes, "bytes")
async def _slack(rig, size):
    await with_slack(rig)
    body = b'{"type": "url_verification", "challenge": "echo"}'.ljust(size)
    async with rig.trying():
        assert b"echo" in await rig.post("/integrations/slack", body, **slack.signed(body))
