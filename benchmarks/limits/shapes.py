"""Input within the size limits, in the shapes that make the most work."""

import gzip
import json
import random
from functools import partial

from benchmarks.limits.cases import ACCEPTED, INVALID, KB, MB, OVER, Shape, names, word
from benchmarks.limits.field_values import TOOL, skill
from benchmarks.limits.files import round_trip, session_file, tool_call
from benchmarks.limits.replies import (
    FAILS,
    TOO_LARGE,
    event,
    failure_of,
    fetch,
    from_host,
    from_mcp,
    reply,
    use,
)
from benchmarks.limits.requests import call_hook, compact, from_github
from services.secrets.masking import MASK
from tests.support.client import eventually
from tests.support.model_server import Call, Raw
from tests.support.records import change, create_type
from tests.support.secrets import set_variable
from tests.test_limits import BOMBS, FILTER, PING, aliased

SHAPES = []
JSON = {"Content-Type": "application/json"}


def shape(what, outcome=ACCEPTED, **options):
    return lambda trial: SHAPES.append(Shape(what, trial, outcome, **options))


def request(what, outcome, make):
    """`make()` gives the document, or that and its variables."""

    @shape(what, outcome)
    async def trial(rig):
        query, variables = made if isinstance(made := make(), tuple) else (made, {})
        body = json.dumps({"query": query, "variables": variables}, ensure_ascii=False)
        async with rig.trying():
            await rig.post("/graphql", body.encode(errors="backslashreplace"))


def _bomb(name):
    return BOMBS[name]


_IMPORT = "mutation($i: ImportSessionInput!) { importSession(input: $i) { __typename } }"
_FILTERED = "sessions(filter: $f) { __typename }"
_UNFIT = "GRAPHQL_VALIDATION_FAILED"
for _name in BOMBS:
    request(f"Document: {_name}", OVER, partial(_bomb, _name))
for _name, _unit in {"NULs": "\0", "lone surrogates": "\ud800", "quotes": '"'}.items():
    request(f"Variable: {_name}", ACCEPTED, lambda unit=_unit: (PING, {"v": unit * 5_000_000}))
# fmt: off
for _row in [
    ("Variable: 32 MB with one wide character", ACCEPTED,
     lambda: (PING, {"v": word(33_000_000) + "\U0001f600"})),
    ("Variable: commas in a text", ACCEPTED, lambda: (PING, {"v": [",[{" * 40] * 240_000})),
    ("Variable: long numbers", ACCEPTED, lambda: (PING, {"v": [10**4000] * 8000})),
    ("Variable: many keys", ACCEPTED, lambda: (PING, {"v": dict.fromkeys(names(240_000))})),
    ("Variable: many unknown fields", INVALID,
     lambda: (FILTER, {"f": dict.fromkeys(names(240_000))})),
    ("Variable: a long unknown field", INVALID, lambda: (FILTER, {"f": {word(30_000_000): 1}})),
    ("Variable: a long unknown enum", INVALID,
     lambda: (FILTER, {"f": {"phase": word(30_000_000)}})),
    ("Variable: one, under 100 aliases", OVER,
     lambda: (f"query($f: SessionFilter) {{ {aliased(100, _FILTERED)} }}",
              {"f": {"metadata": word(30_000_000)}})),
    ("Variable: many input objects", OVER,
     lambda: (_IMPORT, {"i": {"messages": [{"role": "USER", "text": "a"}] * 83_000}})),
    ("Document: line breaks, then errors", _UNFIT,
     lambda: "\n" * 1_990_000 + f"{{ {' '.join(names(30))} }}"),
    ("Document: line breaks, then failing fields", OVER,
     lambda: "\n" * 1_990_000 + f"{{ {aliased(100, 'agents(first: 101) { __typename }')} }}"),
    ("Document: a long unknown name", _UNFIT, lambda: f"{{ {word(1_990_000)} }}"),
    ("Document: escapes", ACCEPTED, lambda: '{ node(id: "' + "\\u0041" * 330_000 + '") { id } }'),
    ("Document: a block of lines", ACCEPTED,
     lambda: '{ node(id: """' + " a\n" * 660_000 + '""") { id } }'),
    ("Document: comments", OVER, lambda: "#\n" * 990_000 + PING),
]:
    request(*_row)
# fmt: on


@shape("Answer: a long key under aliases", OVER)
async def _long_keys(rig):
    body = session_file(tool_call({word(7_000_000): 1}))
    await _aliased_results(rig, body)


@shape("Answer: long numbers under aliases", OVER)
async def _long_numbers(rig):
    await _aliased_results(rig, session_file(tool_call([10**4000] * 1900)))


async def _aliased_results(rig, body):
    session_id = json.loads(await rig.post("/imports/sessions", body))["id"]
    calls = f"parts {{ ... on ToolCall {{ {aliased(100, 'result')} }} }}"
    async with rig.trying():
        await rig.owner.session(session_id, f"messages {{ nodes {{ {calls} }} }}")


@shape("Event: a long message under aliases", OVER)
async def _aliased_event(rig):
    session_id = (await rig.owner.ask("\x01" * 1_000_000))["sessionId"]
    stored = f"... on MessageStored {{ message {{ {aliased(100, 'text')} }} }}"
    query = (
        f'subscription {{ sessionEvents(sessionId: "{session_id}", afterSeq: 0) {{ {stored} }} }}'
    )
    async with rig.trying(), rig.owner.subscribe(query) as stream:
        await stream.next()


def message(name, unit):
    @shape(f"Message: {name}, then searched and exported")
    async def trial(rig):
        said = "find " + (unit * (1_000_000 // len(unit)))[5:]
        async with rig.trying():
            session_id = (await rig.owner.ask(said))["sessionId"]
        search = '{ searchMessages(query: "find") { nodes { snippet { __typename } } } }'

        async def found():
            return (await rig.owner.query(search))["nodes"]

        await eventually(found, 60)
        address = f"{rig.owner.url}/exports/sessions/{session_id}.md"
        async with rig.owner.http.get(address, headers=rig.owner.headers) as response:
            assert b"find" in await response.read()


for _name, _unit in {
    "one letter": "a",
    "spaces": " ",
    "line breaks": "\n",
    "one-letter words": "a ",
    "backticks": "`",
    "quotation marks": ">",
    "angle brackets": "< ",
    "Han": "".join(map(chr, range(0x4E00, 0x9E00))),
    "a ligature of 18 letters": "\ufdfa",
}.items():
    message(_name, _unit)


def imported(what, outcome, make, **options):
    @shape(f"Import: {what}", outcome, **options)
    async def trial(rig):
        await round_trip(rig, make())


_EMPTY = {"role": "USER", "parts": []}
_TINY = {"type": "text", "text": "a"}
_CALLS = {"role": "ASSISTANT", "parts": tool_call(1)["parts"] * 2000}
imported("a million messages", INVALID, lambda: session_file(*[_EMPTY] * 1_200_000))
imported("a million parts", INVALID, lambda: session_file(_EMPTY | {"parts": [_TINY] * 1_200_000}))
imported("a result of tiny lists", OVER, lambda: session_file(tool_call([[]] * 2_600_000)))
imported(
    "many results of tiny lists", OVER, lambda: session_file(*[tool_call([[]] * 300_000)] * 35)
)
imported("as many tiny lists as fit", ACCEPTED, lambda: session_file(tool_call([[]] * 999_000)))
imported("metadata of tiny lists", OVER, lambda: session_file(metadata=[[]] * 2_600_000))
imported("a context of many keys", INVALID, lambda: session_file(context=_many_keys()))
imported("many calls", ACCEPTED, lambda: session_file(*[_CALLS] * 50), seconds=15)
imported(
    "one long text",
    ACCEPTED,
    lambda: session_file(_EMPTY | {"parts": [_TINY | {"text": "a " * 16_000_000}]}),
)


def _many_keys():
    return dict.fromkeys(map(str, range(2_000_000)), "")


def hook(what, make, rules=(), **headers):
    @shape(f"Webhook: {what}")
    async def trial(rig):
        filter = {"match": "OR", "rules": list(rules)} if rules else None
        await call_hook(rig, make(), filter, **headers)


def _rule(operator, value):
    return {"attribute": "a", "operator": operator, "value": value}


_PART = b'--b\r\nContent-Disposition: form-data; name="a"%b\r\n\r\na\r\n'
_MULTIPART = {"content-type": "multipart/form-data; boundary=b"}
hook("tiny lists", lambda: compact([[]] * 87_000))
hook("brackets", lambda: b"[" * 256 * KB)
hook(
    "a long number against a list",
    lambda: compact({"a": "1" * 250_000}),
    [_rule("IN", [0] * 16_000)],
)
hook(
    "a list against a long number",
    lambda: compact({"a": [0] * 130_000}),
    [_rule("CONTAINS", "1" * 32_000)],
)
hook("a list against 50 rules", lambda: compact({"a": [0] * 130_000}), [_rule("CONTAINS", 1)] * 50)
hook("parts with long headers", lambda: _PART % (b";a=b" * 480) * 128 + b"--b--", **_MULTIPART)
hook("many parts", lambda: _PART % b"" * 999 + b"--b--", **_MULTIPART)
hook("a part with many parameters", lambda: _PART % (b";a=b" * 60_000) + b"--b--", **_MULTIPART)
hook("a part with many headers", lambda: _PART % (b"\r\na:b" * 50_000) + b"--b--", **_MULTIPART)
hook(
    "punycode", lambda: b"a-" + b"9a" * 120_000, **{"content-type": "text/plain; charset=punycode"}
)


@shape("GitHub: tiny lists", OVER)
async def _github(rig):
    await from_github(rig, compact({"a": [[]] * 8_000_000}))


@shape("AG-UI: a long history")
async def _agui(rig):
    said = [{"id": name, "role": "assistant", "content": "a"} for name in names(60_000)]
    said.append({"id": "u", "role": "user", "content": "Hi"})
    async with rig.trying():
        await rig.post("/agui", compact({"threadId": "t", "runId": "r", "messages": said}))


def records(what, kind, value, width=100, count=100, **options):
    @shape(f"Records: {what}", **options)
    async def trial(rig):
        attributes = [kind | {"key": name} for name in names(width - 1)]
        await create_type(rig.owner, attributes=[*attributes, {"key": "name", "type": "TEXT"}])
        values = dict.fromkeys(names(width - 1), value)
        rows = [{"type": "deal", "externalId": name, "values": values} for name in names(count)]
        async with rig.trying():
            await change(rig.owner, "upsertRecords", "__typename", records=rows)


_CHOICES = {"type": "MULTIPLE_CHOICE", "choices": [*names(199), "z"]}
records("long numbers", {"type": "NUMBER"}, "0" * 9990 + ",5", count=30)
records("one choice, repeated", _CHOICES, ["z"] * 240_000, width=2, count=1)
records("choices in texts", _CHOICES, ",".join("z" * 5000), count=30)
records("dates in words", {"type": "DATE"}, "Jan 31 2027")
records("full of words", {"type": "TEXT"}, " ".join(names(90)))


@shape("Skill: front matter of tiny lists")
async def _skill(rig):
    async with rig.trying():
        text = skill(more=f"x: [{'[],' * 3300}]\n", body="\n" * 80_000 + "Go")
        await change(rig.owner, "createSkill", "__typename", text=text)


@shape("Cron: 100 rare occurrences")
async def _cron(rig):
    query = '{ nextOccurrences(cron: "0 0 29 2 */7", timezone: "Europe/Berlin", count: 100) }'
    async with rig.trying():
        assert len(await rig.owner.query(query)) == 100


def declared(what, schema, arguments, outcome):
    @shape(f"JSON Schema: {what}", outcome)
    async def trial(rig):
        tool = TOOL | {"inputSchema": {"type": "object", "properties": schema()}}
        calls = await use(rig, Call("pick", arguments()), browserTools=[tool], clientId="tab")
        return failure_of(calls)


def _two_letters(size):
    return "".join(random.Random(0).choices("ab", k=size))


# fmt: off
for _row in [
    ("a pattern that backtracks", lambda: {"a": {"pattern": "^(a+)+$"}},
     lambda: {"a": word(900_000) + "!"}, FAILS),
    ("a pattern with many states", lambda: {"a": {"pattern": "a[ab]{5000}c"}},
     lambda: {"a": _two_letters(900_000)}, FAILS),
    ("many patterns that are slow to compile",
     lambda: {name: {"pattern": f"\\w{{200}}{name}|a"} for name in names(700)},
     lambda: dict.fromkeys(names(700), "a"), FAILS),
    ("many wide ranges",
     lambda: {"a": {"pattern": "(?i)" + "[ -\uffff]" * 4000}}, lambda: {"a": "a"}, ACCEPTED),
    ("a long enum against a long list", lambda: {"a": {"items": {"enum": list(range(6000))}}},
     lambda: {"a": [5999] * 150_000}, FAILS),
    ("many properties", lambda: {name: {} for name in names(2700)}, dict, ACCEPTED),
]:
    declared(*_row)
# fmt: on


def streamed(what, outcome, make, **options):
    @shape(f"Model: {what}", outcome, **options)
    async def trial(rig):
        return (await reply(rig, make()))[1]


_DETAIL = event(reasoning_details=[{"type": "reasoning.text", "text": word(1000)}])
streamed(
    "one character an event", ACCEPTED, lambda: Raw(event(content="a") * 1_000_000), seconds=30
)
streamed("blank lines", TOO_LARGE, lambda: [Raw(b"\n" * MB)] * 129)
streamed("empty data lines", TOO_LARGE, lambda: [Raw(b"data:\n\n" * 150_000)] * 129)
streamed("endless reasoning details", TOO_LARGE, lambda: [Raw(_DETAIL * 1000)] * 100)
streamed("an event of tiny objects", ACCEPTED, lambda: [Raw(event(content=[{}] * 2_000_000)), "Hi"])
streamed("thousands of calls", ACCEPTED, lambda: [Call("look", {})] * 9000, seconds=30)
streamed(
    "arguments of tiny lists", ACCEPTED, lambda: Call("look", compact([[]] * 330_000).decode())
)


async def _fill_scope(rig):
    """Returns the lines of its values, each of which is a secret."""
    values = {name: [f"{name}/{line}" for line in names(1100)] for name in names(8)}
    for name, lines in values.items():
        await set_variable(rig.owner, "WORKSPACE", name.upper(), "\n".join(lines))
    return [line for lines in values.values() for line in lines]


@shape("Host tool: tiny lists, with a full scope of secrets")
async def _tiny_result(rig):
    await _fill_scope(rig)
    await from_host(rig, compact([[name] for name in names(90_000)]), **JSON)


@shape("Host tool: every line of a full scope of secrets")
async def _secret_result(rig):
    lines = await _fill_scope(rig) * 8
    assert await from_host(rig, " ".join(lines).encode()) == " ".join([MASK] * len(lines))


@shape("Host tool: one letter, with secrets of that letter")
async def _nested_secrets(rig):
    for first in range(8):
        lines = "\n".join(word(size) for size in range(8 + first, 490, 8))
        await set_variable(rig.owner, "WORKSPACE", f"K{first}", lines)
    assert await from_host(rig, word(1_000_000).encode()) == MASK


@shape("Host tool: a gigabyte, gzipped")
async def _bomb_result(rig):
    body = gzip.compress(bytes(64 * MB)) * 16
    assert "too large" in await from_host(rig, body, **{"Content-Encoding": "gzip"})


@shape("Host tool: punycode")
async def _punycode(rig):
    await from_host(
        rig, b"a-" + b"9a" * 490_000, **{"Content-Type": "text/plain; charset=punycode"}
    )


@shape("MCP: structured content of tiny lists", FAILS)
async def _mcp_lists(rig):
    result = {"content": [], "structuredContent": {"a": [[]] * 2_600_000}}
    return failure_of([await from_mcp(rig, result)])


@shape("MCP: many blocks")
async def _mcp_blocks(rig):
    result = {"content": [{"type": "text", "text": "a"}] * 80_000}
    return failure_of([await from_mcp(rig, result)])


@shape("MCP: many pictures")
async def _mcp_pictures(rig):
    result = {"content": [{"type": "image", "data": "", "mimeType": "a"}] * 60_000}
    return failure_of([await from_mcp(rig, result)])


@shape("Web page: nested tags")
async def _nested_page(rig):
    return await fetch(rig, b"<div>" * 2_000_000, "text/html")
