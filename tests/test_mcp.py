"""MCP servers, against real ones of both revisions."""

import asyncio
import os
import re
import signal
import sys
import threading
from functools import partial
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.responses import JSONResponse, RedirectResponse, Response

from infra.errors import StartupError
from infra.outbound import Outbound
from infra.tasks import MANY
from models.people import Role
from services.mcp.catalog import read_catalog
from services.mcp.offering import new_prefix, offered_name, read_listing
from services.mcp.port import port
from services.workspaces import create_workspace
from tests.support.activity import workspace_key
from tests.support.client import eventually, refused
from tests.support.compaction import model_input, step_ids
from tests.support.inbox import jobs_done, notices
from tests.support.mcp import CURRENT, PREVIOUS, READ, SERVER, WRITE, McpServer, add_server
from tests.support.model_server import Call
from tests.support.servers import serving
from tests.support.sharing import share
from tests.support.team import add, id_of
from tests.test_outbound import Names

MARKER = "marker-0123456789abcdef"
HEADERS = [{"name": "Authorization", "value": f"Bearer {MARKER}"}]
ACTIONS = ("refresh", "disconnect", "reconnect", "authorize", "delete")


@pytest.fixture
async def mcp():
    async with McpServer() as server:
        yield server


async def act(client, verb, server):
    selection = {"delete": "deletedId", "authorize": "authorizationUrl"}.get(verb)
    done = await client.mutate(
        f"{verb}McpServer",
        "McpServerIdInput",
        selection or f"server {{ {SERVER} }}",
        serverId=server["id"],
    )
    return done[selection or "server"]


async def update(client, server, selection=SERVER, **input):
    changed = await client.mutate(
        "updateMcpServer",
        "UpdateMcpServerInput",
        f"server {{ {selection} }}",
        serverId=server["id"],
        **input,
    )
    return changed["server"]


async def read(client, server, selection=SERVER):
    query = f"query($id: ID!) {{ node(id: $id) {{ ... on McpServer {{ {selection} }} }} }}"
    return await client.query(query, id=server["id"])


async def until_status(client, server, status):
    async def reached():
        return (found := await read(client, server))["status"] == status and found

    return await eventually(reached)


async def use(client, model, agent_id, *names, **arguments):
    """The state and result of each call, all made in one step."""
    model.script([Call(name, arguments) for name in names])
    session_id = await client.create_session(agentId=agent_id, approvalMode="AUTO")
    assert (await client.ask("Go", sessionId=session_id))["outcome"] == "COMPLETED"
    return [(call["state"], call["result"]) for call in await client.calls(session_id)]


def answering(result):
    async def handler(_):
        return result

    return handler


async def stored_text(server):
    tables = await server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = " UNION ALL ".join(f'SELECT t::text FROM "{name}" t' for (name,) in tables)
    return str(await server.sql(rows))


async def test_many_blocks_are_read_off_the_loop_and_still_checked(owner, model, mcp, monkeypatch):
    from engine.tools.mcp import links

    threads, read = set(), links.result_of

    def noted(*arguments):
        threads.add(threading.current_thread())
        return read(*arguments)

    async def spoiling(request):
        if request.headers.get("mcp-name") != "spoiled":
            return None
        result = {"resultType": "complete", "content": [*blocks, {"type": "text", "text": 1}]}
        call_id = (await request.json())["id"]
        return JSONResponse({"jsonrpc": "2.0", "id": call_id, "result": result})

    monkeypatch.setattr(links, "result_of", noted)
    texts = [*map(str, range(MANY))]
    blocks = [{"type": "text", "text": text} for text in texts]
    mcp.tool("many", handler=answering({"content": blocks}))
    mcp.tool("spoiled")
    mcp.front = spoiling
    added = await add_server(owner, name="M", url=mcp.url, shared=True)
    agent_id = await owner.create_agent(toolGroups=[added["grant"]])
    assert await use(owner, model, agent_id, "mcp_m__many", "mcp_m__spoiled") == [
        ("SUCCEEDED", "\n\n".join(texts)),
        ("FAILED", "Its answer could not be understood (ValidationError)."),
    ]
    assert threads and threading.current_thread() not in threads


@pytest.mark.parametrize("revision", [CURRENT, PREVIOUS])
async def test_tools_are_offered_and_called(server, owner, model, revision):
    long = ["x" * 63 + "a", "x" * 63 + "b"]
    picture = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    in_header = {"type": "object", "properties": {"q": {"type": "string", "x-mcp-header": "Q"}}}
    async with McpServer(revision) as mcp:

        async def vanish(_):
            mcp.cut_connections()
            return "Nobody hears this."

        for name in (*long, "a.b"):
            mcp.tool(name, inputSchema=in_header)
        mcp.tool("bad", inputSchema={"type": "string"})
        mcp.tool("plain", None)
        mcp.tool("leak", handler=answering(f"It is {MARKER}."), description=f"Uses {MARKER}")
        mcp.tool("fail", handler=answering({"content": [picture], "isError": True}))
        mcp.tool("huge", handler=answering("word " * 50_000))
        mcp.tool("vanish", WRITE, vanish)
        added = await add_server(owner, name="Wiki", url=mcp.url, headers=HEADERS, shared=True)
        assert (added["status"], added["credential"]) == ("READY", "HEADERS")
        assert added["leftOut"] == [
            {
                "name": "bad",
                "reason": '`inputSchema` must be a JSON Schema with `"type": "object"`.',
            }
        ]
        names = {tool["name"]: tool["offeredAs"] for tool in added["tools"]}
        risks = {tool["name"]: tool["risk"] for tool in added["tools"]}
        assert [risks[name] for name in ("a.b", "vanish", "plain")] == [
            "READ",
            "WRITE",
            "DESTRUCTIVE",
        ]
        assert names["plain"] == "mcp_wiki__plain"

        agent_id = await owner.create_agent(toolGroups=[added["grant"]])
        wanted = [*long, "a.b", "leak", "fail", "huge"]
        *echoes, leak, fail, huge = await use(
            owner, model, agent_id, *map(names.get, wanted), q="é"
        )
        assert echoes == [("SUCCEEDED", '{"q": "\\u00e9"}')] * 3
        assert sorted(name for name, _ in mcp.calls) == sorted(wanted)
        assert leak == ("SUCCEEDED", "It is [REDACTED].")
        assert fail == ("FAILED", "[Image (image/png, 3 bytes), which cannot be shown.]")
        assert len(huge[1]) < 100_100 and huge[1].endswith("Ask for less.]")
        assert mcp.requests[-1]["mcp-protocol-version"] == revision
        assert mcp.requests[-1]["authorization"] == f"Bearer {MARKER}"
        assert any("mcp-param-q" in each for each in mcp.requests) == (revision == CURRENT)
        assert len({each.get("mcp-session-id") for each in mcp.requests} - {None}) <= 1

        changed = await update(
            owner, added, name="Pages", risks=[{"tool": "plain", "risk": "READ"}]
        )
        assert {tool["name"]: tool["offeredAs"] for tool in changed["tools"]} == names
        if revision == PREVIOUS:  # it forgets the session, as after a restart
            known = {each.get("mcp-session-id") for each in mcp.requests} - {None}

            async def forgetful(request):
                return Response("", 404) if request.headers.get("mcp-session-id") in known else None

            mcp.front = forgetful
        else:
            form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
            asking = {"one": {"method": "elicitation/create", "params": form}}
            needy = answering({"resultType": "input_required", "inputRequests": asking})
            mcp.tool("leak", handler=needy)
            ((state, result),) = await use(owner, model, agent_id, names["leak"])
            assert state == "FAILED" and "asked for more input" in result
        assert await use(owner, model, agent_id, names["plain"]) == [("SUCCEEDED", "{}")]

        ((state, result),) = await use(owner, model, agent_id, names["vanish"])
        assert state == "UNKNOWN" and result.startswith("The connection to it broke.")
        assert [name for name, _ in mcp.calls].count("vanish") == 1
        assert MARKER not in await stored_text(server) + str(model.requests)


async def test_a_failing_server_costs_only_its_own_tools(server, owner, model):
    async def unavailable(_):
        return Response("", 503)

    async with McpServer() as mcp, McpServer() as other:
        mcp.tool("hang", handler=lambda _: asyncio.Event().wait())
        other.tool("look")
        slow = await add_server(owner, name="Wiki", url=mcp.url, timeoutSeconds=1, shared=True)
        good = await add_server(owner, name="Wiki", url=other.url, shared=True)
        agent_id = await owner.create_agent(toolGroups=[slow["grant"], good["grant"]])
        assert await use(owner, model, agent_id, "mcp_wiki__hang", "mcp_wiki2__look") == [
            ("FAILED", "The tool did not answer within 1 seconds."),
            ("SUCCEEDED", "{}"),
        ]
        assert (await act(owner, "refresh", slow))["status"] == "READY"

        mcp.front = unavailable
        await act(owner, "refresh", slow)
        assert (await act(owner, "refresh", slow))["problem"] == "It answered HTTP 503."
        await use(owner, model, agent_id, "mcp_wiki2__look")
        assert "mcp_wiki__hang" not in model.requests[-1].tools
        assert "cannot be used now" in str(model.requests[-1])

        mcp.front = None
        await server.sql("UPDATE mcp_servers SET check_at = created_at WHERE id = $1", slow["id"])
        await port(server.app.ctx).round()
        await until_status(owner, slow, "READY")

        await other.stop()
        ((state, result),) = await use(owner, model, agent_id, "mcp_wiki2__look")
        assert state == "FAILED" and "127.0.0.1" not in result
        await until_status(owner, good, "BROKEN")

        await jobs_done(server)
        told = await notices(owner)
        assert [(each["type"], each["title"]) for each in told] == [
            ("CONNECTION_BROKEN", "Wiki is not working")
        ] * 2
        assert sorted(each["body"][:15] for each in told) == [
            "It answered HTT",
            "It could not be",
        ]


async def test_who_may_see_change_and_grant_a_server(server, owner, model):
    member, viewer = [await server.member("Ada", role) for role in (Role.MEMBER, Role.VIEWER)]
    guest, key = await owner.guest(), await workspace_key(server)
    async with McpServer() as mcp:
        mcp.tool("look", READ | {"openWorldHint": False})
        usual = {"name": "Wiki", "url": mcp.url, "headers": HEADERS}
        shared, own = await add_server(key, **usual, shared=True), await add_server(member, **usual)
        assert own["tools"][0]["offeredAs"] == "mcp_my_wiki__look"
        for client, input, code in [
            (member, {"shared": True}, "FORBIDDEN"),
            (viewer, {}, "FORBIDDEN"),
            (guest, {}, "FORBIDDEN"),
            (key, {}, "PERSON_REQUIRED"),
            (member, {"catalogId": "none"}, "NOT_FOUND"),
            *((member, bad, "VALIDATION_FAILED") for bad in BAD_INPUTS),
        ]:
            assert (await refused(add_server(client, **usual | input))).code == code, input
        listed = "{ mcpServers { id canManage connection { url headerNames } } }"
        connection = {"url": mcp.url, "headerNames": ["Authorization"]}
        assert await member.query(listed) == [
            {"id": shared["id"], "canManage": False, "connection": None},
            {"id": own["id"], "canManage": True, "connection": connection},
        ]
        assert [each["id"] for each in await owner.query(listed)] == [shared["id"]]
        assert (await refused(guest.query(listed))).code == "FORBIDDEN"
        assert (await refused(viewer.query("{ mcpCatalog { name } }"))).code == "FORBIDDEN"
        _, secret = await create_workspace(server.db, "Other", "Eve")
        for client, target, code in [
            (owner, own, "NOT_FOUND"),
            (guest, shared, "NOT_FOUND"),
            (owner.using(key=secret), shared, "NOT_FOUND"),
            (member, shared, "FORBIDDEN"),
        ]:
            assert (await read(client, target) is None) == (code == "NOT_FOUND")
            for request in (update(client, target), *(act(client, v, target) for v in ACTIONS)):
                assert (await refused(request)).code == code

        granting = partial(member.create_agent, toolGroups=[own["grant"]])
        assert (await refused(granting(visibility="WORKSPACE"))).code == "GRANT_NOT_CONTAINED"
        agent_id = await granting(visibility="PRIVATE")
        edited = await member.create_agent("Edited", visibility="PRIVATE")
        for definition_id, level in ((agent_id, "USE"), (edited, "EDIT")):
            await share(member, definition_id, level, await id_of(owner))
        for borrowing in (
            share(member, agent_id, "EDIT", await id_of(owner)),
            member.update_agent(edited, toolGroups=[own["grant"]]),
        ):
            assert (await refused(borrowing)).code == "GRANT_NOT_CONTAINED"

        together = await owner.create_session(approvalMode="AUTO")
        await add(owner, together, member)
        model.script(Call("load_tools", {"group": own["grant"]}), Call("mcp_my_wiki__look", {}))
        await member.ask("Go", sessionId=together, ask=True)
        assert len(await member.approvals(together)) == 1 and mcp.calls == []
        for step in await step_ids(owner, together):
            assert (await refused(model_input(owner, step))).code == "FORBIDDEN"

        elsewhere = mcp.url.replace("http:", "https:")
        for bad in ({"url": elsewhere}, {"risks": [{"tool": "no", "risk": "READ"}]}):
            assert (await refused(update(member, own, **bad))).code == "VALIDATION_FAILED"
        assert (await act(member, "disconnect", own))["status"] == "DISCONNECTED"
        await member.ask("Go", agentId=agent_id)
        assert "mcp_my_wiki__look" not in model.requests[-1].tools
        assert (await update(member, own, url=f"{mcp.url}?v=2"))["status"] == "DISCONNECTED"
        assert (await act(member, "reconnect", own))["status"] == "READY"
        assert await use(member, model, agent_id, "mcp_my_wiki__look") == [("SUCCEEDED", "{}")]
        assert mcp.requests[-1]["authorization"] == f"Bearer {MARKER}"
        await act(member, "delete", own)
        assert await member.update_agent(agent_id, "toolGroups") == {"toolGroups": []}

        await add_server(member, **usual)
        await owner.mutate(
            "removeMember", "MemberIdInput", "member { id }", memberId=await id_of(member)
        )
        assert await server.sql("SELECT id FROM mcp_servers") == [(shared["id"],)]
        assert await server.sql("SELECT action FROM audit_log WHERE action LIKE 'mcp%'") == [
            ("mcp_server.added",)
        ]


BAD_INPUTS = [
    {"url": None},
    {"url": "ftp://127.0.0.1/"},
    {"name": " "},
    {"timeoutSeconds": 0},
    {"headers": [{"name": "Host", "value": "a"}]},
    {"headers": [{"name": "X-Key", "value": "a\nb"}]},
    {"oauth": {}},
    {"headers": [], "oauth": {"clientId": "without-an-issuer"}},
]


async def test_requests_keep_to_the_address_guard(start, monkeypatch):
    names = Names({"wiki.test": ["127.0.0.1"]})
    monkeypatch.setattr("app.Outbound", partial(Outbound, resolver=names))
    server = await start(outbound_allow=["wiki.test"])
    async with McpServer() as mcp:
        at = partial(mcp.url.replace, "127.0.0.1")
        error = await refused(add_server(server.owner, name="Wiki", url=mcp.url))
        assert "ANTIPHON_OUTBOUND_ALLOW" in str(error)

        # The name resolves to nothing when it is checked, and to loopback when it is used.
        added = await add_server(server.owner, name="Wiki", url=at("later.test"))
        names.addresses["later.test"] = ["127.0.0.1"]
        assert "the address is private" in (await act(server.owner, "refresh", added))["problem"]
        assert mcp.requests == []

        async def send_on(_):
            return RedirectResponse(mcp.url, 307)

        mcp.front = send_on
        assert "redirects" in (await update(server.owner, added, url=at("wiki.test")))["problem"]
        assert {each["host"].partition(":")[0] for each in mcp.requests} == {"wiki.test"}


async def test_the_operators_command_and_catalogue(
    http, database_url, model, mcp, tmp_path, monkeypatch
):
    monkeypatch.setenv("PASSED", MARKER)
    monkeypatch.setenv("KEPT_BACK", "1")
    (file := tmp_path / "mcp.toml").write_text(f"""
        [[http]]
        id = "wiki"
        name = "Wiki"
        url = "{mcp.url}"
        credential = "headers"
        [[http]]
        id = "elsewhere"
        name = "Another workspace's"
        url = "{mcp.url}"
        workspaces = []
        [[stdio]]
        id = "local"
        name = "Local"
        command = "{sys.executable}"
        args = ["-m", "tests.support.mcp_command"]
        cwd = "{Path(__file__).parent.parent}"
        env = {{ MODE = "test" }}
        pass_env = ["PASSED"]""")
    async with serving(http, database_url, model.settings(), mcp_file=file) as server:
        owner, member = server.owner, await server.member("Ada", Role.MEMBER)
        listed = "{ mcpCatalog { catalogId stdio credential headerNames } }"
        wiki = {"stdio": False, "credential": "HEADERS", "headerNames": ["Authorization"]}
        assert await member.query(listed) == [{"catalogId": "wiki"} | wiki]
        assert [each["catalogId"] for each in await owner.query(listed)] == ["wiki", "local"]
        for client, input, code in [
            (member, {"catalogId": "local"}, "NOT_FOUND"),
            (owner, {"catalogId": "elsewhere"}, "NOT_FOUND"),
            (owner, {"catalogId": "local"}, "VALIDATION_FAILED"),
            (member, {"catalogId": "wiki"}, "VALIDATION_FAILED"),
        ]:
            assert (await refused(add_server(client, **input))).code == code

        added = await add_server(member, catalogId="wiki", headers=HEADERS)
        assert (added["name"], added["status"]) == ("Wiki", "READY")

        added = await add_server(owner, catalogId="local", shared=True)
        agent_id = await owner.create_agent(toolGroups=[added["grant"]])
        ((_, first),) = await use(owner, model, agent_id, "mcp_local__about")
        environment = first["environment"]
        assert (environment["MODE"], environment["PASSED"]) == ("test", "[REDACTED]")
        assert "KEPT_BACK" not in environment

        async def noticed():
            return not port(server.app.ctx)._loaded.is_warm(added["id"])

        os.kill(first["pid"], signal.SIGKILL)
        await eventually(noticed)
        ((state, second),) = await use(owner, model, agent_id, "mcp_local__about")
        assert state == "SUCCEEDED" and second["pid"] != first["pid"]
    assert not psutil.pid_exists(second["pid"])


@pytest.mark.parametrize(
    ("kind", "rest", "fault"),
    [
        ("http", 'url = "wiki"', "`http.1.url`: write an http"),
        ("http", 'url = "http://a"\ncredential = "key"', "`http.1.credential`"),
        ("http", 'url = "http://a"\nheaders = ["A"]', "`http.1.headers`"),
        ("http", 'url = "http://a"\n[[stdio]]\nid = "a"\nname = "A"\ncommand = "sh"', "has the id"),
        ("stdio", 'command = "./missing"', "`stdio.1.command`: there is no program"),
        ("stdio", 'command = "sh"\npass_env = ["NOT_SET_ANYWHERE"]', "NOT_SET_ANYWHERE is not set"),
        ("stdio", 'command = "sh"\narg = []', "`stdio.1.arg`"),
    ],
)
def test_a_wrong_file_is_refused_with_the_place(tmp_path, kind, rest, fault):
    (file := tmp_path / "mcp.toml").write_text(f'[[{kind}]]\nid = "a"\nname = "A"\n{rest}')
    with pytest.raises(StartupError, match=fault):
        read_catalog(file)


_names = st.text("ab._-é", min_size=1, max_size=4) | st.text("xy", min_size=60, max_size=70)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(["a", "a b", "a2", "my", "é" * 40, "字"]), max_size=4), st.sets(_names)
)
def test_names_are_valid_and_distinct(servers, tools):
    prefixes = []
    for name in servers:
        prefixes += [new_prefix(name, personal, prefixes) for personal in (False, True)]
    offered = [offered_name(prefix, tool) for prefix in prefixes for tool in tools]
    assert len(set(offered)) == len(offered)
    assert all(re.fullmatch(r"[a-z][A-Za-z0-9_-]{0,63}", name) for name in offered)


async def test_a_listing_may_hold_anything():
    good = {"name": "good", "description": 7, "annotations": [], "inputSchema": {"type": "object"}}
    far = {"type": "object", "properties": {"a": {"$ref": "https://example.com/a"}}}
    declared = [good, good, None, {"name": "a\0"}, {"name": "far", "inputSchema": far}]
    listing = await read_listing("mcp_a__", declared)
    assert [(tool.name, tool.risk) for tool in listing.tools] == [("good", "DESTRUCTIVE")]
    assert [name for name, _ in listing.left_out] == ["good", "", "a\ufffd", "far"]
    many = await read_listing("mcp_a__", [good | {"name": f"t{n}"} for n in range(201)])
    assert (len(many.tools), len(many.left_out)) == (200, 1)
