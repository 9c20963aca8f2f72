"""The card on which an agent asks for keys and connections."""

import asyncio
import json

from models.people import Role
from tests.support import agui, team
from tests.support.activity import workspace_key
from tests.support.children import Cast, delegate, idle
from tests.support.client import eventually, refused
from tests.support.commands import run
from tests.support.inbox import inbox, notices
from tests.support.mcp import McpServer, add_server
from tests.support.mcp_oauth import Authority
from tests.support.model_server import Call
from tests.support.oversight import owner_elsewhere
from tests.support.rewriting import fork
from tests.support.secrets import columns_with, keys_of, set_variable
from tests.support.servers import serving
from tests.test_mcp_oauth import consent, finish

MARKER = "marker7Qx"
CARD = """id state reason items { itemId kind name scope audience definitionId definitionName
  provided catalogEntry { catalogId credential } mcpServer { id status } }"""
NODE = f"query($id: ID!) {{ node(id: $id) {{ ... on SetupRequest {{ {CARD} }} }} }}"
EVENTS = """subscription($id: ID!) { sessionEvents(sessionId: $id, afterSeq: 0) {
  __typename ... on MessageStored { message { id } }
  ... on SetupRequestChanged { setupRequest { id state } } } }"""


def key(name, scope="workspace", **more):
    return {"key": name, "scope": scope, **more}


def request(*items):
    return Call("request_setup", {"reason": "To deploy", "items": items})


async def cards(client, session_id):
    session = await client.session(session_id, f"openSetupRequests {{ {CARD} }}")
    return session["openSetupRequests"]


async def show(client, model, *items, **input):
    model.script(request(*items))
    session_id = (await client.ask("Go", **input))["sessionId"]
    (card,) = await cards(client, session_id)
    return session_id, card


async def no_card(client, model, *items, **input):
    """The call, which has ended at once."""
    model.script(request(*items))
    session_id = (await client.ask("Go", **input))["sessionId"]
    assert await cards(client, session_id) == []
    return (await client.calls(session_id))[-1]


async def answer(client, card, *values):
    answered = await client.mutate(
        "answerSetupRequest",
        "AnswerSetupRequestInput",
        f"setupRequest {{ {CARD} }}",
        setupRequestId=card["id"],
        values=[{"itemId": item_id, "value": value} for item_id, value in values],
    )
    return answered["setupRequest"]


def column(card, field):
    return [item[field] for item in card["items"]]


async def test_values_go_to_the_store_once_and_the_model_learns_what_exists(server, owner, model):
    agent, other = await owner.create_agent(), await owner.create_agent("Other")
    await set_variable(owner, "WORKSPACE", "OLD", "an old value")
    items = [key("OLD"), key("A", "agent"), key("A", "agent", agentId=other), key("B")]
    session_id, card = await show(owner, model, *items, key("C", "personal"), agentId=agent)
    assert column(card, "name") == ["A", "A", "B", "C"]
    assert column(card, "definitionName") == ["Helper", "Other", None, None]
    assert len(set(column(card, "audience"))) == 3
    assert await owner.session(session_id, "phase overview { openRequests { __typename } }") == {
        "phase": "IDLE",
        "overview": {"openRequests": [{"__typename": "SetupRequest"}]},
    }
    assert "set something up" in str(await eventually(lambda: notices(owner)))
    for form in ("json", "md"):
        address = f"{owner.url}/exports/sessions/{session_id}.{form}"
        async with owner.http.get(address, headers=owner.headers, raise_for_status=True) as export:
            assert "To deploy" in await export.text()
    forked = await fork(owner, session_id)
    assert await cards(owner, forked) == []
    assert (await owner.ask("And here?", sessionId=forked))["outcome"] == "COMPLETED"

    admin, stranger = await server.member("Ada", Role.ADMIN), await owner_elsewhere(server)
    for client in (admin, stranger, await owner.guest(), await workspace_key(server)):
        assert await client.query(NODE, id=card["id"]) is None
        assert (await refused(answer(client, card, ("4", MARKER)))).code == "NOT_FOUND"
    await team.add(owner, session_id, admin)
    assert (await refused(answer(admin, card, ("4", MARKER)))).code == "FORBIDDEN"
    for bad in ([("1", MARKER)], [("2", MARKER)] * 2, [("2", MARKER), ("4", "")]):
        error = await refused(answer(owner, card, *bad))
        assert (error.code, MARKER in str(error)) == ("VALIDATION_FAILED", False)
    assert await keys_of(owner, agent) == []

    asked = len(model.requests)
    first, second = await asyncio.gather(
        answer(owner, card, ("2", MARKER), ("5", MARKER)),
        answer(owner, card, ("3", MARKER), ("5", MARKER)),
    )
    assert first == second and first["state"] == "ANSWERED"
    stored = [bool(await keys_of(owner, scope)) for scope in (agent, other)]
    assert sorted(stored) == [False, True]
    assert column(first, "provided") == [*stored, False, True]
    await owner.at_rest(session_id)
    (told,) = model.requests[asked:]
    assert json.loads(told.results[0][1])["items"][2:] == [
        key("B", exists=False),
        key("C", "personal", exists=True),
        key("OLD", exists=True),
    ]
    assert await answer(owner, card, ("4", MARKER)) == first
    assert await keys_of(owner, "WORKSPACE") == ["OLD"]
    assert await columns_with(server, MARKER) == set()
    async with owner.subscribe(EVENTS, id=session_id) as stream:
        event = await stream.until("SetupRequestChanged")
    assert event["setupRequest"] == {"id": card["id"], "state": "ANSWERED"}

    async def read():
        page = await inbox(owner, "notifications { nodes { type readAt } }")
        return all(each["readAt"] for each in page["notifications"]["nodes"])

    await eventually(read)
    call = await no_card(owner, model, key("OLD"), key("C", "personal"))
    assert call["state"] == "SUCCEEDED"
    assert [each["exists"] for each in call["result"]["items"]] == [True, True]


async def test_only_what_its_person_could_provide_is_asked_for(server, owner, model):
    member, agent = await server.member("Ada", Role.MEMBER), await owner.create_agent()
    hidden = await owner.create_agent("Hidden", visibility="PRIVATE")
    for items, reason in [
        ([key("A")], "secrets:write"),
        ([key("A", "agent")], "definitions:edit"),
        ([key("A", "agent", agentId=hidden)], "no such agent"),
        ([key("A", "personal")], "do not reach this chat"),
        ([key("PATH", "agent")], "Choose another"),
        ([key("A", agentId=agent)], "only with the scope"),
        ([{"scope": "personal"}], "must be given"),
        ([{"scope": "personal", "mcpServer": "wiki"}], "are: none"),
        ([key(name) for name in "ABCDEF"], "schema"),
    ]:
        call = await no_card(member, model, *items, agentId=agent)
        assert (call["state"], reason in call["result"]) == ("FAILED", True), call
    twice = [key("A", "agent"), key("A", "agent", agentId=agent)]
    assert "repeat" in (await no_card(owner, model, *twice, agentId=agent))["result"]
    assert "has no agent" in (await no_card(owner, model, key("A", "agent")))["result"]

    await (await owner.guest()).ask("Go", agentId=agent)
    assert "request_setup" not in model.requests[-1].tools
    await owner.run(await owner.run_routine(await owner.create_routine()))
    assert "request_setup" not in model.requests[-1].tools
    cast = Cast(model, parent=[[delegate("child")]], child=[])
    await idle(owner, (await owner.ask("Go", agentId=agent))["sessionId"])
    offered = ["request_setup" in cast.requests[who][0].tools for who in ("parent", "child")]
    assert offered == [True, False]


async def test_a_card_closes_and_other_clients_get_past_it(owner, model):
    for close in (owner.stop, lambda session_id: owner.ask("Never mind", sessionId=session_id)):
        session_id, card = await show(owner, model, key("A"))
        await close(session_id)
        late = await answer(owner, card, ("1", MARKER))
        assert (late["state"], column(late, "provided")) == ("CLOSED", [None])
        assert (await owner.calls(session_id))[0]["state"] == "CANCELLED"

    model.script(request(key("A")))
    (interrupt,) = (await agui.run(owner, agui.user("Go")))[-1]["outcome"]["interrupts"]
    resume = [{"interruptId": interrupt["id"], "status": "resolved", "payload": {"1": MARKER}}]
    assert (await agui.run(owner, resume=resume))[-1]["outcome"] == {"type": "success"}
    assert json.loads(model.requests[-1].results[0][1]) == {"items": [key("A", exists=False)]}
    assert await keys_of(owner, "WORKSPACE") == []

    env = {"ANTIPHON_URL": owner.url, "ANTIPHON_KEY": owner.key}
    done = await run("chat", "--model", "offline:demo", "credential", **env)
    assert (done.status, "DEMO_TOKEN. Only you" in done.err) == (3, True), done


async def test_a_server_counts_once_it_is_ready_in_its_own_scope(
    http, database_url, model, tmp_path
):
    shared, own = ({"mcpServer": "wiki", "scope": scope} for scope in ("workspace", "personal"))
    async with McpServer() as mcp:
        Authority(mcp)
        entry = f'[[http]]\nid = "wiki"\nname = "Wiki"\nurl = "{mcp.url}"\ncredential = "oauth"'
        (file := tmp_path / "mcp.toml").write_text(entry)
        async with serving(http, database_url, model.settings(), mcp_file=file) as server:
            owner, member = server.owner, await server.member("Ada", Role.MEMBER)
            assert "connectors:manage" in (await no_card(member, model, shared))["result"]
            unknown = await no_card(member, model, own | {"mcpServer": "other"})
            assert "wiki (Wiki)" in unknown["result"]

            session_id, card = await show(owner, model, shared, own)
            assert column(card, "kind") == ["MCP_SERVER"] * 2
            assert card["items"][0]["catalogEntry"] == {"catalogId": "wiki", "credential": "OAUTH"}
            assert (await refused(answer(owner, card, ("1", MARKER)))).code == "VALIDATION_FAILED"

            async def servers(client=owner):
                return column(await client.query(NODE, id=card["id"]), "mcpServer")

            added = await add_server(owner, catalogId="wiki")
            assert await servers() == [None, {"id": added["id"], "status": "NEEDS_AUTHORIZATION"}]
            await finish(owner, await consent(owner, added))
            assert await servers() == [None, {"id": added["id"], "status": "READY"}]
            await team.add(owner, session_id, member)
            await add_server(member, catalogId="wiki")
            assert await servers(member) == [None, None]

            await add_server(owner, catalogId="wiki", shared=True)  # and never authorized
            assert column(await answer(owner, card), "provided") == [False, True]
            await owner.at_rest(session_id)
            assert (await owner.calls(session_id))[0]["result"]["items"] == [
                shared | {"exists": False},
                own | {"exists": True, "grant": f"mcp:{added['id']}"},
            ]
            _, again = await show(owner, model, shared, own)
            assert column(again, "scope") == ["WORKSPACE"]
