"""The limits on what models, tools and other servers send, tried with the tests' stand-ins."""

import gzip
import json
from functools import partial

from aiohttp import web

from benchmarks.limits.cases import INVALID, KB, MB, limit, names, text, word
from engine import history
from engine.providers import base, wire
from engine.tools import dispatch, host, web_pages
from engine.tools.mcp import dialling, links, results, transport
from infra.extraction.formats import MAX_FILE_BYTES
from services import issuer_keys, issuers
from services.mcp import offering
from services.memory.calls import PROPOSE_MEMORY
from services.tools import built_in
from services.tools.web import FETCH_PAGE
from services.turns.children import MAX_SPAWNS_A_TURN
from services.waits import MAX_RESULT_BYTES
from tests.support.children import idle
from tests.support.issuer import AUDIENCE, LocalIssuer
from tests.support.mcp import McpServer, add_server
from tests.support.model_server import Call, Raw
from tests.support.web import Site
from tests.test_limits import PING

LIMITS = []
on_reply = partial(limit, LIMITS)
TOO_LARGE, FAILS, CUT = "REPLY_TOO_LARGE", "the call fails", "cut"


async def reply(rig, steps, **input):
    """The turn's text, and its error's code."""
    rig.model.script(steps)
    async with rig.trying():
        turn = await rig.owner.ask("Go", **input)
    return turn["text"], turn["error"] and turn["error"]["code"]


@on_reply("A model's reply", base.MAX_REPLY_CHARACTERS, "characters", TOO_LARGE)
async def _reply(rig, size):
    whole = text(size)
    said, code = await reply(rig, [whole[at : at + 1000] for at in range(0, size, 1000)])
    assert said == whole[: base.MAX_REPLY_CHARACTERS]
    return code


def event(**delta):
    return b"data: %b\n\n" % json.dumps({"choices": [{"delta": delta}]}).encode()


@on_reply("A model's reply", base.MAX_PARTS, "parts", TOO_LARGE)
async def _parts(rig, count):
    pair = event(reasoning="a") + event(content="b")
    return (await reply(rig, Raw(pair * (count // 2) + event(reasoning="a") * (count % 2))))[1]


@on_reply(
    "A reply's signatures and hidden reasoning",
    base.MAX_OPAQUE_BYTES,
    "bytes",
    TOO_LARGE,
    margin=KB,
)
async def _opaque(rig, size):
    piece = 128 * KB
    details = [[{"text": word(min(piece, size - at))}] for at in range(0, size, piece)]
    return (await reply(rig, [*(Raw(event(reasoning_details=each)) for each in details), "Hi"]))[1]


@on_reply("One event of a model's stream", wire.MAX_EVENT_BYTES, "bytes", TOO_LARGE, margin=KB)
async def _event(rig, size):
    return (await reply(rig, ["Hi", Raw(b": ".ljust(size - 2) + b"\n\n")]))[1]


@on_reply("A model's stream", wire.MAX_STREAM_BYTES, "bytes", TOO_LARGE, margin=2 * KB)
async def _stream(rig, size):
    comment = Raw(b": ".ljust(KB * KB - 2) + b"\n\n")
    rest = Raw(b":" * (size % (KB * KB)) + b"\n\n")
    return (await reply(rig, ["Hi", *[comment] * (size // (KB * KB)), rest]))[1]


@on_reply("A model's stream", wire.MAX_STREAM_LINES, "lines", TOO_LARGE, margin=20)
async def stream_lines(rig, count):
    blanks = [Raw(b"\n" * min(MB, count - at)) for at in range(0, count, MB)]
    return (await reply(rig, ["Hi", *blanks]))[1]


async def use(rig, calls, groups=(), **input):
    """The calls, once their turn has ended."""
    agent_id = await rig.owner.create_agent(toolGroups=list(groups))
    rig.model.script(calls)
    async with rig.trying():
        session_id = (await rig.owner.ask("Go", agentId=agent_id, **input))["sessionId"]
    if "orchestration" in groups:
        await idle(rig.owner, session_id)
    return await rig.owner.calls(session_id)


def failure_of(calls):
    return FAILS if any(call["state"] == "FAILED" for call in calls) else None


@on_reply("A step", dispatch.MAX_CALLS_A_STEP, "calls", FAILS)
async def _calls(rig, count):
    await rig.host.register(rig.owner, "look")
    calls = await use(rig, [Call("look", {"n": name}) for name in names(count)], ["host"])
    assert sum(call["state"] == "SUCCEEDED" for call in calls) == dispatch.MAX_CALLS_A_STEP
    return failure_of(calls)


@on_reply("A turn", MAX_SPAWNS_A_TURN, "new [sub-agents](sub-agents.md)", FAILS)
async def _spawns(rig, count):
    spawns = [Call("spawn_agent", {"mission": name}) for name in names(count)]
    calls = await use(rig, spawns, ["orchestration"])
    assert sum(call["state"] == "SUCCEEDED" for call in calls) == MAX_SPAWNS_A_TURN
    return failure_of(calls)


def most_of(tool, *path):
    """The limit is in the tool's schema, which is also where the model reads it."""
    schema = tool.input_schema
    for name in path:
        schema = schema.get("items", schema)["properties"][name]
    return schema.get("maxItems") or schema["maxLength"]


def _arguments(what, unit, tool, path, make, groups=()):
    @on_reply(what, most_of(tool, *path), unit, FAILS, quick=not groups)
    async def trial(rig, size):
        (call,) = await use(rig, Call(tool.name, make(size)), groups)
        assert call["arguments"] == make(size) or size > base.MAX_REPLY_CHARACTERS
        return failure_of([call])


def _questions(count, options=0):
    choices = [{"id": name, "label": name} for name in names(options)]
    return {"questions": [{"id": name, "text": "?", "options": choices} for name in names(count)]}


_arguments("`ask_questions`", "questions", built_in.ASK_QUESTIONS, ["questions"], _questions)
_arguments(
    "A question",
    "options",
    built_in.ASK_QUESTIONS,
    ["questions", "options"],
    partial(_questions, 1),
)
_arguments(
    "`update_plan`",
    "items",
    built_in.UPDATE_PLAN,
    ["items"],
    lambda count: {"items": [{"text": name, "status": "PENDING"} for name in names(count)]},
)
_arguments(
    "A line for [memory](memory.md)",
    "characters",
    PROPOSE_MEMORY,
    ["text"],
    lambda size: {"page": "user", "text": word(size)},
    ["memory"],
)


@on_reply("An artifact", most_of(built_in.PUBLISH_ARTIFACT, "content"), "characters", FAILS)
async def _artifact(rig, size):
    """Far past, it is the reply that is too large, and no call is made."""
    arguments = {"name": "a", "title": "A", "content": word(size)}
    calls = await use(rig, Call("publish_artifact", arguments))
    assert all(call["arguments"] == arguments for call in calls)
    return failure_of(calls) if calls else FAILS


async def from_host(rig, body, status=200, **headers):
    async def answer(*_):
        return web.Response(body=body, status=status, headers=headers)

    await rig.host.register(rig.owner, "look", handler=answer)
    (call,) = await use(rig, Call("look", {}), ["host"])
    return call["result"]


@on_reply("A [host tool](tools.md)'s result", MAX_RESULT_BYTES, "bytes", "a note in its place")
async def _host_result(rig, size):
    result = await from_host(rig, word(size).encode())
    return {word(size): None, host.TOO_LARGE: "a note in its place"}[result]


@on_reply("A host tool's error", host.MAX_ERROR_CHARACTERS, "characters", CUT, quick=True)
async def _host_error(rig, size):
    result = await from_host(rig, text(size).encode(), 500)
    assert result.endswith(text(host.MAX_ERROR_CHARACTERS))
    return None if text(size) in result else CUT


@on_reply("What the model reads of a result", history.MAX_RESULT_CHARACTERS, "characters", CUT)
async def _read(rig, size):
    await from_host(rig, word(size).encode())
    return None if word(size) in rig.model.requests[-1].results[-1][1] else CUT


class _OnePage(McpServer):
    def sdk_server(self):
        from mcp import types
        from mcp.server import Server

        async def list_tools(*_):
            return types.ListToolsResult(tools=[*self.declared.values()])

        return Server("test", on_list_tools=list_tools)


async def _listed(rig, server, count):
    for name in names(count):
        server.tool(name)
    await rig.enter(server)
    async with rig.trying():
        return await add_server(rig.owner, name="M", url=server.url)


@on_reply("An [MCP server](mcp.md)", offering.MAX_TOOLS, "tools on offer", "left out")
async def _mcp_tools(rig, count):
    """Far past, the whole listing is refused, as below."""
    made = await _listed(rig, _OnePage(), count)
    return None if len(made["tools"]) == count else "left out"


@on_reply("An MCP server's listing", links.MAX_DECLARED, "tools", "BROKEN")
async def _mcp_declared(rig, count):
    made = await _listed(rig, _OnePage(), count)
    return None if len(made["tools"] + made["leftOut"]) == count else made["status"]


@on_reply("An MCP server's listing", dialling.MAX_PAGES, "pages", "BROKEN")
async def _mcp_pages(rig, count):
    made = await _listed(rig, McpServer(), 2 * count)
    return None if len(made["tools"]) == 2 * count else made["status"]


@on_reply("An MCP tool's name", offering.MAX_OWN_NAME_CHARACTERS, "characters", "left out")
async def _mcp_name(rig, size):
    (server := McpServer()).tool(word(size))
    made = await _listed(rig, server, 0)
    return None if [tool["name"] for tool in made["tools"]] == [word(size)] else "left out"


@on_reply("An MCP tool's description", offering.MAX_DESCRIPTION_CHARACTERS, "characters", CUT)
async def _mcp_description(rig, size):
    (server := await rig.enter(McpServer())).tool("look", description=text(size))
    async with rig.trying():
        made = await add_server(rig.owner, "tools { description }", name="M", url=server.url)
    kept = made["tools"][0]["description"]
    assert kept == text(offering.MAX_DESCRIPTION_CHARACTERS)
    return None if kept == text(size) else CUT


async def from_mcp(rig, result):
    async def answer(_):
        return result

    server = await rig.enter(McpServer())
    server.tool("look", {"readOnlyHint": True, "openWorldHint": False}, answer)
    made = await add_server(rig.owner, name="M", url=server.url, shared=True)
    (call,) = await use(rig, Call(made["tools"][0]["offeredAs"], {}), [made["grant"]])
    return call


@on_reply("An MCP tool's result", results.MAX_RESULT_CHARACTERS, "characters", CUT)
async def _mcp_result(rig, size):
    """The server writes a wide character in 12 bytes, and a million would not fit in a response."""
    whole = text(min(size, 2 * results.MAX_RESULT_CHARACTERS)).ljust(size, "a")
    result = (await from_mcp(rig, whole))["result"]
    assert result.startswith(whole[: results.MAX_RESULT_CHARACTERS])
    assert result == whole or len(result) < results.MAX_RESULT_CHARACTERS + 100
    return None if result == whole else CUT


@on_reply("An MCP server's response", transport.MAX_RESPONSE_BYTES, "bytes", FAILS, margin=KB)
async def _mcp_response(rig, size):
    return failure_of([await from_mcp(rig, word(size))])


@on_reply(
    "An MCP server's response", transport.MAX_RESPONSE_VALUES, "JSON values", FAILS, margin=50
)
async def _mcp_values(rig, count):
    result = {"content": [], "structuredContent": {"a": [0] * count}}
    return failure_of([await from_mcp(rig, result)])


async def fetch(rig, body, media_type="text/plain", redirects=0, **headers):
    site = await rig.enter(Site())
    url = site.page("/page", body, media_type, **headers)
    for name in names(redirects):
        url = site.redirect(f"/{name}", url)
    return failure_of(await use(rig, Call("fetch_page", {"url": url}), ["web"]))


@on_reply("A [web page](web-and-images.md)", web_pages.MAX_REDIRECTS, "redirects", FAILS)
async def _redirects(rig, count):
    return await fetch(rig, b"Hi", redirects=count)


@on_reply("A web page's address", most_of(FETCH_PAGE, "url"), "characters", FAILS)
async def _page_address(rig, size):
    url = f"{(await rig.enter(Site())).page('/page', b'Hi', 'text/plain')}?".ljust(size, "a")
    return failure_of(await use(rig, Call("fetch_page", {"url": url}), ["web"]))


@on_reply("A web page", web_pages.MAX_PAGE_BYTES, "bytes", FAILS)
async def _page(rig, size):
    return await fetch(rig, b"a" * size)


@on_reply("A web page, unpacked", MAX_FILE_BYTES, "bytes", FAILS)
async def _unpacked_page(rig, size):
    return await fetch(rig, gzip.compress(b"a" * size, 4), Content_Encoding="gzip")


async def _trust(rig, issuer):
    await rig.enter(issuer)
    async with rig.trying():
        await issuer.trusted_by(rig.owner)
    await rig.owner.using(key=issuer.sign()).query(PING)


@on_reply("An [OIDC issuer](oidc.md)", issuer_keys.MAX_KEYS, "keys", INVALID)
async def _issuer_keys(rig, count):
    issuer = LocalIssuer()
    for name in names(count - 1):
        issuer.published[name] = {"kty": "none", "kid": name}
    await _trust(rig, issuer)


@on_reply("An OIDC issuer's document", issuer_keys.MAX_DOCUMENT_BYTES, "bytes", INVALID)
async def _issuer_document(rig, size):
    issuer = LocalIssuer()
    issuer.answer = {"text": json.dumps({"keys": [*issuer.published.values()]}).ljust(size)}
    await _trust(rig, issuer)


@on_reply("Its JWT", issuers.MAX_JWT_CHARACTERS, "characters", "UNAUTHENTICATED", margin=1)
async def _jwt(rig, size):
    """Base64 cannot have every length. Far past, it is the headers that are too large."""
    issuer = await rig.enter(LocalIssuer())
    await issuer.trusted_by(rig.owner)
    sign = partial(issuer.sign, aud=AUDIENCE, exp=2**32)
    filler = (size - len(sign(pad=""))) * 3 // 4 - 3
    while len(token := sign(pad=word(filler))) < size:
        filler += 1
    async with rig.trying():
        await rig.owner.using(key=token).query(PING)


@on_reply("A JWT's `sub`", 256, "characters", "UNAUTHENTICATED")
async def _subject(rig, size):
    issuer = await rig.enter(LocalIssuer())
    await issuer.trusted_by(rig.owner)
    async with rig.trying():
        await rig.owner.using(key=issuer.sign(sub=word(size))).query(PING)
