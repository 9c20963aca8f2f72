"""Each limit on a request from both sides, and input that no client should send."""

import asyncio
import json
from unittest.mock import patch

import pytest
from graphql import build_client_schema, get_introspection_query
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from server import requests
from services.errors import Refusal
from tests.support.client import FOLLOW, receive, refused
from tests.support.model_server import Gate

pytestmark = pytest.mark.filterwarnings("ignore:Sending a large body")  # aiohttp, as a client

MB = 2**20
PING = "{ __typename }"
WITH_METADATA = (
    "mutation($m: JSON) { createSession(input: {metadata: $m}) { session { metadata } } }"
)
ODD = "a\x00\ud800z"


async def post(client, data):
    headers = client.headers | {"content-type": "application/json"}
    async with client.http.post(client.endpoint, data=data, headers=headers) as response:
        return response.status, await response.json()


def code_of(result):
    return result["errors"][0]["extensions"]["code"] if "errors" in result else None


async def assert_over(client, limit, query, **variables):
    error = await refused(client.query(query, **variables))
    assert (error.code, limit in error.message) == ("LIMIT_EXCEEDED", True), error.message


async def in_chunks(text):
    for start in range(0, len(text), MB):
        yield text[start : start + MB].encode()


@pytest.mark.parametrize("sent", [str, in_chunks])
async def test_a_body_can_hold_32_mb(owner, sent):
    body = json.dumps({"query": PING}).ljust(32 * MB)
    assert await post(owner, sent(body)) == (200, {"data": {"__typename": "Query"}})
    status, result = await post(owner, sent(body + " "))
    assert (status, code_of(result)) == (413, "LIMIT_EXCEEDED")


async def test_a_socket_message_can_hold_32_mb(owner):
    message = '{"type": "ping"}'.ljust(32 * MB)
    async with owner.socket() as socket:
        await socket.send_str(message)
        assert await receive(socket) == {"type": "pong"}
        await socket.send_str(message + " ")
        assert (await refused(receive(socket))).code == 1009


async def test_a_request_can_hold_250_000_json_values(owner):
    around = 4  # the body, its query, its variables and the list
    assert await owner.query(PING, unused=[0] * (250_000 - around)) == "Query"
    await assert_over(owner, "JSON values", PING, unused=[0] * (250_001 - around))
    await assert_over(owner, "JSON values", PING, unused=[""] * 600_000)
    assert await owner.query(PING, unused='\\",[{' * 300_000) == "Query"


TRICKY_TEXT = st.text('\\",[{a', max_size=6)
JSON_VALUES = st.recursive(
    TRICKY_TEXT | st.none(),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TRICKY_TEXT, inner, min_size=1),
    max_leaves=12,
)


def count_values(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count_values, inner))


@settings(derandomize=True, database=None, deadline=None)
@given(JSON_VALUES)
def test_json_values_are_counted_whatever_their_strings_hold(value):
    text = json.dumps([value])
    with patch.object(requests, "MAX_JSON_VALUES", count_values([value])):
        assert requests.decode(text) == [value]
    with patch.object(requests, "MAX_JSON_VALUES", count_values(value)), pytest.raises(Refusal):
        requests.decode(text)


async def test_a_message_can_hold_a_million_characters(owner):
    inline = (
        'mutation { importSession(input: {messages: [{role: USER, text: "%s"}]}) { __typename } }'
    )
    await owner.query(inline % ("é" * 1_000_000))
    error = await refused(owner.send("é" * 1_000_001))
    assert (error.code, error.field) == ("LIMIT_EXCEEDED", "text")


@pytest.mark.parametrize(
    ("field", "query"),
    [
        ("first", "query($n: Int) { sessions(first: $n) { nodes { id } } }"),
        ("first", "query($n: Int) { agents(first: $n) { nodes { id } } }"),
        ("last", "query($n: Int) { sessions { nodes { messages(last: $n) { nodes { id } } } } }"),
    ],
)
async def test_a_page_holds_1_to_100(owner, field, query):
    await owner.import_session("Hi")
    for size in (1, 100, None):
        assert "nodes" in await owner.query(query, n=size)
    too_small, too_large = "VALIDATION_FAILED", "LIMIT_EXCEEDED"
    for size, code in {-1: too_small, 0: too_small, 101: too_large, 2**31 - 1: too_large}.items():
        error = await refused(owner.query(query, n=size))
        assert (error.code, error.field) == (code, field)


def nested(fields):
    return "".join(f"{{ {field} " for field in fields) + "}" * len(fields)


async def test_a_document_can_be_15_deep(owner):
    path = ['session(id: "x")', "lastTurn", *["messages", "turn"] * 6]
    assert await owner.query(nested([*path, "id"])) is None
    await assert_over(owner, "16 fields deep", nested([*path, "usage", "costUsd"]))
    in_fragment = nested([*path, "...F"]) + " fragment F on Turn { usage { costUsd } }"
    await assert_over(owner, "16 fields deep", in_fragment)


def aliased(count, field):
    return " ".join(f"a{number}: {field}" for number in range(count))


async def test_a_document_can_have_100_aliases(owner):
    assert len((await owner.raw(f"{{ {aliased(100, '__typename')} }}"))["data"]) == 100
    await assert_over(owner, "aliases", f"{{ {aliased(101, '__typename')} }}")
    reused = f"{{ {aliased(10, 'viewer { ...F }')} }} fragment F on Viewer"
    await assert_over(owner, "aliases", f"{reused} {{ {aliased(10, 'permissions')} }}")


async def test_introspection_works_but_not_many_times_over(owner):
    query = get_introspection_query(
        specified_by_url=True, directive_is_repeatable=True, input_value_deprecation=True
    )
    assert "sessions" in build_client_schema((await owner.raw(query))["data"]).query_type.fields
    mixed = '{ viewer { __typename } ... { __type(name: "Turn") { name } } }'
    assert (await owner.raw(mixed))["data"]["__type"] == {"name": "Turn"}
    many = aliased(50, "__schema { types { ...FullType } }")
    await assert_over(owner, "costs", f"{{ {many} }} {query[query.index('fragment') :]}")


def pages(size):
    """Costs 3,120 and, for each message of a page, 5,300: so 93 fit, and 94 do not."""
    messages = f"messages(last: {size}) {{ nodes {{ author {{ id }} turn {{ id }} }} }}"
    return f"{{ sessions(first: 100) {{ nodes {{ {messages} }} }} }}"


async def test_cost_multiplies_nested_page_sizes(owner):
    assert await owner.query(pages(93)) == {"nodes": []}
    await assert_over(owner, "costs", pages(94))
    by_variable = "query($n: Int = 94) " + pages("$n")
    for _ in range(2):  # the second time, from what was remembered about the document
        assert await owner.query(by_variable, n=93) == {"nodes": []}
        assert await owner.query(by_variable, n=None) == {"nodes": []}
        await assert_over(owner, "costs", by_variable, n=94)
        await assert_over(owner, "costs", by_variable)


async def test_each_operation_of_a_document_has_its_own_cost(owner):
    query = f"query Cheap {PING} query Dear {pages(94)}"
    for name, code in (("Cheap", None), ("Dear", "LIMIT_EXCEEDED")):
        _, result = await post(owner, json.dumps({"query": query, "operationName": name}))
        assert code_of(result) == code


async def test_what_a_front_end_asks_for_fits(owner):
    await owner.ask("Hi")
    message = """__typename id seq position role text model finishReason clientMessageId createdAt
      context { key value } author { __typename id name } turn { __typename id outcome }
      parts { __typename ... on TextPart { text } ... on ReasoningPart { text }
        ... on ToolCall { id seq name state arguments result startedAt endedAt } }"""
    wait = "id seq state decider { id name } toolCall { id name arguments }"
    page_info = "pageInfo { hasNextPage hasPreviousPage startCursor endCursor }"
    inbox = f"""{{ sessions(first: 100) {{ {page_info} edges {{ cursor node {{
      id seq title phase preview usage {{ inputTokens outputTokens costUsd }}
      agent {{ id name appearance {{ shape color expression }} }}
      lastTurn {{ id outcome text error {{ code message }} }}
      parkedOn plan {{ text status }}
      openApprovals {{ {wait} arguments expiresAt }}
      openQuestions {{ {wait} questions {{ id text multiSelect options {{ id label }} }} }}
      openBrowserCalls {{ {wait} isFor(clientId: "tab") }}
      queuedMessages {{ {message} }}
      messages(last: 30) {{ afterSeq {page_info} edges {{ cursor node {{ {message} }} }} }}
    }} }} }} }}"""
    (session,) = (await owner.query(inbox))["edges"]
    assert len(session["node"]["messages"]["edges"]) == 2


async def test_lists_that_prove_longer_than_was_guessed_are_refused(owner, model):
    gate = Gate()
    model.script([gate, "First"])
    session_id = (await owner.send("Hi"))["session"]["id"]
    await gate.reached()
    for _ in range(59):
        await owner.send("More", sessionId=session_id)
    async with owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        gate.open()
        for _ in range(2):
            await stream.until("TurnEnded")

    def query(levels):
        return nested(
            [f'session(id: "{session_id}")', "lastTurn", *["messages", "turn"] * levels, "id"]
        )

    turn = (await owner.query(query(2)))["lastTurn"]
    assert sum(len(message["turn"]["messages"]) for message in turn["messages"]) == 60 * 60
    result = await owner.raw(query(6))
    assert (result["data"], code_of(result)) == (None, "LIMIT_EXCEEDED")


async def test_json_can_nest_64_deep(owner):
    def deep(depth):
        return '{"a":' * depth + "1" + "}" * depth

    def inline(depth):
        return WITH_METADATA.replace("($m: JSON)", "").replace("$m", deep(depth).replace('"', ""))

    allowed = json.loads(deep(64))
    assert await owner.query(WITH_METADATA, m=allowed) == {"session": {"metadata": allowed}}
    assert await owner.query(inline(64)) == {"session": {"metadata": allowed}}
    await assert_over(owner, "64 deep", inline(65))
    for depth in (65, 700, 100_000):
        body = f'{{"query": "{WITH_METADATA}", "variables": {{"m": {deep(depth)}}}}}'
        assert code_of((await post(owner, body))[1]) == "LIMIT_EXCEEDED"


async def test_a_document_can_hold_two_million_characters_and_10_000_tokens(owner):
    assert await owner.query(PING.ljust(2_000_000)) == "Query"
    await assert_over(owner, "characters", PING.ljust(2_000_001))
    around = 16  # the tokens outside the list

    def with_tokens(count):
        return f"{{ sessions(filter: {{metadata: [{'1 ' * (count - around)}]}}) {{ __typename }} }}"

    assert await owner.query(with_tokens(10_000)) == {"__typename": "SessionConnection"}
    await assert_over(owner, "tokens", with_tokens(10_001))


def fragments(count, body):
    chain = [f"fragment F{n} on Query {{ {body.format(f'...F{n + 1}')} }}" for n in range(count)]
    return f"{{ ...F0 }} {' '.join(chain)} fragment F{count} on Query {PING}"


BOMBS = {
    "doubling fragments": fragments(100, "{0} {0}"),
    "a long chain of fragments": fragments(1200, "{0}"),
    "one field, repeated": "{" + "viewer { permissions } " * 2400 + "}",
    "nested fields": nested(["viewer"] * 3000),
    "nested inline fragments": nested(["..."] * 3000 + ["__typename"]),
    "nested lists": "{ session(id: " + "[" * 3000 + "]" * 3000 + ") { id } }",
    "nested types": "query($a: " + "[" * 3000 + "ID" + "]" * 3000 + f") {PING}",
}


@pytest.mark.parametrize("name", BOMBS)
async def test_a_document_that_would_take_for_ever_is_refused(owner, name):
    assert (await refused(owner.query(BOMBS[name]))).code == "LIMIT_EXCEEDED"


def body(query, operation=None, **variables):
    return {"query": query, "operationName": operation, "variables": variables}


SESSION = "query($id: ID!) { session(id: $id) { id } }"
PAGE = "query($n: Int) { sessions(first: $n) { nodes { id } } }"
FILTER = "query($f: SessionFilter) { sessions(filter: $f) { nodes { id } } }"
EVENTS = 'sessionEvents(sessionId: "x")'
TWO = f"query A {PING} query B {PING}"
INVALID, UNPARSED, WRONG = "GRAPHQL_VALIDATION_FAILED", "GRAPHQL_PARSE_FAILED", "VALIDATION_FAILED"
ODD_REQUESTS = [
    (body(SESSION, id=ODD), None),
    (body(SESSION, id=10**400), None),
    (body(SESSION, id={ODD: ODD}), WRONG),
    (body('{ session(id: "\\u0000") { id } }'), None),
    (body('{ session(id: "\\ud800") { id } }'), UNPARSED),
    (body(f'{{ node(id: "{ODD}") {{ id }} }}'), None),
    (body(f"{{ {ODD} }}"), UNPARSED),
    (body(""), UNPARSED),
    (body(PING, ODD), WRONG),
    (body(FOLLOW, id=ODD), "NOT_FOUND"),
    (body(FILTER, f={"search": ODD, "agentId": ODD, "metadata": {ODD: ODD}}), None),
    (body(FILTER, f={ODD: 1}), WRONG),
    (body(FILTER, f={"phase": ODD}), WRONG),
    (body("query($a: String) { sessions(after: $a) { __typename } }", a=ODD), WRONG),
    (
        {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": ODD}}},
        "PERSISTED_QUERY_NOT_FOUND",
    ),
    (body(PAGE, n=2**31), WRONG),
    (body(PAGE, n=10**400), WRONG),
    (body(PAGE, n=float("inf")), WRONG),
    (body(PAGE, n=float("nan")), WRONG),
    (body(f"{{ sessions(first: {'9' * 5000}) {{ __typename }} }}"), INVALID),
    (body(f"{{ sessions(filter: {{metadata: {'9' * 5000}}}) {{ __typename }} }}"), WRONG),
    (body("{ sessions(filter: {metadata: 1e999}) { __typename } }"), WRONG),
    (body(WITH_METADATA, m={"n": 10**400}), None),
    (body(WITH_METADATA, m={"n": float("nan")}), WRONG),
    (body(FOLLOW, id="x", after=True), WRONG),
    (body('subscription { sessionEvents(sessionId: "x", afterSeq: true) { seq } }'), INVALID),
    (body(f"subscription {{ {EVENTS} @skip(if: true) {{ seq }} }}"), INVALID),
    (
        body(
            f"subscription($s: Boolean!) {{ ... @skip(if: $s) {{ {EVENTS} {{ seq }} }} }}", s=True
        ),
        INVALID,
    ),
    (body(f"subscription {{ a: {EVENTS} {{ seq }} b: {EVENTS} {{ seq }} }}"), INVALID),
    (body("subscription { __typename }"), INVALID),
    (body('subscription($id: ID = "x") { sessionEvents(sessionId: $id) { seq } }', id=None), WRONG),
    (body('query($id: ID = "x") { session(id: $id) { id } }', id=None), WRONG),
    (body("query($s: Boolean = true) { __typename @skip(if: $s) }", s=None), WRONG),
    (body("{ __typename @skip(if: true) }"), None),
    (body("{ ... @defer { __typename } }"), INVALID),
    (body("{ ...F } fragment F on Query { ...F }"), INVALID),
    (body("type Query { a: Int }"), INVALID),
    (body(TWO), WRONG),
    (body(TWO, "C"), WRONG),
    (body(TWO, "B"), None),
    (body(PING + PING), INVALID),
]


async def over_http(client, payload):
    headers = client.headers | {"accept": "application/json, text/event-stream"}
    async with client.http.post(client.endpoint, json=payload, headers=headers) as response:
        assert response.status == 200
        return json.loads(
            (await response.text()).removeprefix("event: next\ndata: ").split("\n")[0]
        )


async def over_a_socket(client, payload):
    async with client.socket() as socket:
        await socket.send_json({"type": "subscribe", "id": ODD, "payload": payload})
        message = await receive(socket)
    return {"errors": message["payload"]} if message["type"] == "error" else message["payload"]


@pytest.mark.parametrize("send", [over_http, over_a_socket])
async def test_odd_input_is_answered_or_refused_with_its_own_code(owner, send):
    wrong = []
    for payload, code in ODD_REQUESTS:
        if code_of(result := await send(owner, payload)) != code:
            wrong.append((ascii(payload)[:200], code, result))
    assert wrong == []


async def test_an_error_quotes_little_of_a_long_value(owner):
    result = await owner.raw(FILTER, f={"k" * 100_000: 1, "phase": "v" * 100_000})
    assert code_of(result) == WRONG
    assert len(json.dumps(result)) < 5000


async def test_a_number_too_long_to_read_is_a_bad_request(owner):
    status, result = await post(owner, f'{{"query": "{PAGE}", "variables": {{"n": {"9" * 5000}}}}}')
    assert (status, code_of(result)) == (400, "BAD_REQUEST")


@pytest.mark.parametrize(
    ("target", "header", "status"),
    [
        (b"?query=%7B__typename%7D", b"authorization: Bearer \xed\xa0\x80", b"401"),
        (b"?query=%7B__typename%7D", b"authorization: Bearer a\x00", b"400"),
        (b"?query=%7B__typename%7D", b"origin: \xff\r\naccept: \xff", b"200"),
        (b"?query=%00%ed%a0%80&operationName=%00%ff", b"accept: */*", b"200"),
    ],
)
async def test_odd_bytes_in_an_address_or_a_header(owner, target, header, status):
    url = URL(owner.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    if b"authorization" not in header:
        header += b"\r\nauthorization: Bearer " + owner.key.encode()
    writer.write(b"GET /graphql%b HTTP/1.1\r\nhost: localhost\r\n%b\r\n\r\n" % (target, header))
    line = await reader.readline()
    writer.close()
    assert line.split()[1] == status
