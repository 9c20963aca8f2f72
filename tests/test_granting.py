"""Who may grant what, and what a session is then offered."""

from dataclasses import replace

from models.agents import Config, Definition, DefinitionKind
from services.access import Caller
from services.permissions import WORKSPACE_KEY
from services.tools.descriptors import Grantable
from services.tools.granting import why_not
from tests.support import identity
from tests.support.client import refused
from tests.support.identity import backend_of, outcome
from tests.support.listed_mcp import list_without_dialling
from tests.support.mcp import add_server
from tests.support.model_server import Call
from tests.support.records import change, create_type
from tests.support.routines import set_schedule, update_routine
from tests.support.secrets import create_login, delete_login
from tests.support.sharing import definition, person, set_visibility, share
from tests.support.team import id_of


async def grants_of(client, definition_id):
    selection = "... on Agent { toolGroups } ... on Routine { toolGroups }"
    return (await definition(client, definition_id, selection))["toolGroups"]


async def refusal(request):
    error = await refused(request)
    return error.code, error.field


def apply(client, definition_id, **setup):
    return change(client, "applySetup", "__typename", definitionId=definition_id, **setup)


def connect(client, host, name, **input):
    return add_server(client, name=name, url=host.url, **input)


def act_on(client, verb, connector):
    field = f"{verb}McpServer"
    return client.mutate(field, "McpServerIdInput", "__typename", serverId=connector["id"])


async def test_a_personal_connector_stays_in_its_owners_private_definitions(server, host, model):
    list_without_dialling(server)
    owner, ada = server.owner, await person(server, "Ada")
    grant = (await connect(ada, host, "Wiki"))["grant"]
    holding, loose = {"toolGroups": [grant]}, "GRANT_NOT_CONTAINED"

    theirs = await refused(owner.create_agent(visibility="PRIVATE", **holding))
    unknown = await refused(owner.create_agent(visibility="PRIVATE", toolGroups=["mcp:mcp_0"]))
    assert theirs.extensions == unknown.extensions == {"code": "NOT_FOUND", "field": "toolGroups"}
    assert theirs.message.replace(grant, "mcp:mcp_0") == unknown.message
    narrowing = owner.create_agent(onlyTools=[{"group": grant, "tools": []}])
    assert await refusal(narrowing) == ("NOT_FOUND", "onlyTools")

    agent, owners = await ada.create_agent(), await owner.create_agent("Own", visibility="PRIVATE")
    await share(owner, owners, "EDIT", await id_of(ada))
    for request in (
        ada.update_agent(agent, **holding),
        ada.update_agent(owners, **holding),
        apply(ada, agent, **holding),
        apply(ada, None, kind="AGENT", name="New", **holding),
    ):
        assert await refusal(request) == (loose, "toolGroups")

    await apply(ada, agent, visibility="PRIVATE", **holding)
    assert await refusal(set_visibility(ada, agent, "WORKSPACE")) == (loose, "visibility")
    assert (await refused(apply(ada, agent, visibility="WORKSPACE"))).code == loose

    assert await refusal(share(ada, agent, "EDIT", await id_of(owner))) == (loose, "level")
    await share(ada, agent, "USE", await id_of(owner))
    for client in (ada, owner):
        await client.ask("Hi", agentId=agent)
        assert ("mcp_my_wiki__look0" in model.requests[-1].tools) == (client is ada)
    assert "is not available to this user" in model.requests[-1].messages[0][1]

    await apply(ada, agent, visibility="WORKSPACE", toolGroups=[])
    assert await grants_of(owner, agent) == []
    at_once = apply(ada, agent, visibility="WORKSPACE", **holding)
    assert (await refused(at_once)).code == loose


async def test_only_an_admin_widens_what_runs_unattended(server, owner, host):
    list_without_dialling(server)
    ada = await person(server, "Ada")
    connectors = [await connect(owner, host, "Ours", shared=True), await connect(ada, host, "Hers")]
    private = {"visibility": "PRIVATE", "toolGroups": []}
    routine = await ada.create_routine(**private)
    chatty, timed, hooked = [await ada.create_agent(name, **private) for name in "ABC"]
    await set_schedule(ada, timed, enabled=False)
    await ada.create_webhook(hooked, enabled=False)
    for grant in ("host", "sandbox", *(each["grant"] for each in connectors)):
        holding = {"toolGroups": [grant]}
        for request in (
            ada.create_routine("New", visibility="PRIVATE", **holding),
            update_routine(ada, routine, **holding),
            apply(ada, routine, **holding),
            ada.update_agent(timed, **holding),
            ada.update_agent(hooked, **holding),
        ):
            assert "`agents:manage`" in (await refused(request)).message, grant
        await ada.update_agent(chatty, **holding)
    assert await outcome(set_schedule(ada, chatty)) == "FORBIDDEN"

    mild = ["activity", "bulk", "memory", "notifications", "orchestration", "web"]
    await update_routine(ada, routine, toolGroups=mild)
    await share(ada, routine, "EDIT", await id_of(owner))
    only = [{"group": "host", "tools": ["look"]}]
    await update_routine(owner, routine, toolGroups=["host", "sandbox"], onlyTools=only)
    await update_routine(ada, routine, toolGroups=["host", "memory"])
    assert await outcome(update_routine(ada, routine, onlyTools=[])) == "FORBIDDEN"
    assert await grants_of(ada, routine) == ["host", "memory"]


async def test_defaults_and_general_chats_have_what_their_person_may_grant(server, host, model):
    list_without_dialling(server)
    owner, ada, narrow = server.owner, await person(server, "Ada"), await person(server, "Narrow")
    role = await identity.define(owner, "Maker", "chat", "definitions:read", "definitions:create")
    await identity.change(owner, await id_of(narrow), customRoleId=role)
    await create_type(owner)
    await host.register(owner, "look")
    ours = (await connect(owner, host, "Ours", shared=True))["grant"]
    hers = (await connect(ada, host, "Hers"))["grant"]

    # This server has no sandbox, search or image model.
    usual = ["activity", "bulk", "host", "memory", "orchestration"]
    key = await backend_of(owner)
    makers = [(owner, usual), (key, usual), (ada, usual), (narrow, usual[2:])]
    for number, (client, expected) in enumerate(makers):
        assert await grants_of(client, await client.create_agent(f"No. {number}")) == expected
    assert await grants_of(owner, await owner.create_routine()) == []
    for client, grant in ((ada, "variables"), (narrow, "bulk"), (narrow, "activity")):
        request = client.create_agent(toolGroups=[grant])
        assert await refusal(request) == ("GRANT_SCOPE_MISSING", "toolGroups")

    async def loadable(client):
        await client.ask("Hi")
        tools = [each.get("function", each) for each in model.requests[-1].body["tools"]]
        loaders = [each["parameters"] for each in tools if each["name"] == "load_tools"]
        return {group for each in loaders for group in each["properties"]["group"]["enum"]}

    anyones = {"host", "orchestration", "web", ours}
    assert await loadable(narrow) == anyones
    assert await loadable(owner) == anyones | {"activity", "bulk"}
    assert await loadable(ada) == anyones | {"activity", "bulk", hers}
    assert await loadable(await owner.guest()) == set()
    for client, state in ((ada, "SUCCEEDED"), (owner, "FAILED")):
        model.script(Call("load_tools", {"group": hers}))
        (call,) = await client.calls((await client.ask("Load"))["sessionId"])
        assert call["state"] == state
        assert ("mcp_my_hers__look0" in model.requests[-1].tools) == (client is ada)


async def test_a_broken_resource_is_explained_and_a_deleted_one_goes(server, owner, host, model):
    list_without_dialling(server)
    connector = await connect(owner, host, "Wiki", shared=True)
    login = await create_login(owner, "WORKSPACE", "Shop")
    grants = sorted([connector["grant"], login["grant"], "image"])
    agent = await owner.create_agent(toolGroups=grants)
    routine = await owner.create_routine(toolGroups=grants, visibility="PRIVATE")
    session_id = await owner.create_session(agentId=agent)

    async def step():
        await owner.ask("Hi", sessionId=session_id)
        request = model.requests[-1]
        return "mcp_wiki__look0" in request.tools, request.messages[0][1]

    offered, told = await step()
    assert (offered, "Wiki" in told, "disconnected" in told) == (True, True, False)
    assert "ANTIPHON_IMAGE_MODEL is not set" in told
    await act_on(owner, "disconnect", connector)
    offered, told = await step()
    assert (offered, "It is disconnected." in told) == (False, True)
    assert await grants_of(owner, agent) == grants

    await act_on(owner, "delete", connector)
    await delete_login(owner, login["id"])
    assert [await grants_of(owner, each) for each in (agent, routine)] == [["image"]] * 2
    offered, told = await step()
    assert (offered, "Wiki" in told) == (False, False)
    again = owner.update_agent(agent, toolGroups=grants)
    assert await refusal(again) == ("NOT_FOUND", "toolGroups")


async def test_an_applications_tools_come_before_all_others(server, owner, host, model):
    list_without_dialling(server, count=200)
    connector = await connect(owner, host, "Wiki", shared=True)
    await host.register(owner, "read_documents")
    assert await outcome(host.register(owner, "update_plan")) == "VALIDATION_FAILED"
    tab = {
        "clientId": "tab",
        "browserTools": [
            {"name": name, "description": "The page's.", "inputSchema": {"type": "object"}}
            for name in ("read_memory", "read_documents", "pick")
        ],
    }
    groups = ["host", "memory", "orchestration", "web"]
    await owner.ask("Hi", agentId=await owner.create_agent("Few", toolGroups=groups), **tab)
    few = model.requests[-1].tools
    assert len(few) == len(set(few))

    agent = await owner.create_agent("Many", toolGroups=[*groups, connector["grant"]])
    model.script([Call("read_documents", {}), Call("read_memory", {})])
    session_id = (await owner.ask("Go", agentId=agent, **tab))["sessionId"]
    assert host.ran == [("read_documents", {})]
    waits = await owner.session(session_id, "openBrowserCalls { toolCall { name } }")
    assert waits["openBrowserCalls"] == [{"toolCall": {"name": "read_memory"}}]

    many = model.requests[-1]
    assert len(many.tools) == 128
    assert [name for name in many.tools if not name.startswith("mcp_")] == few
    assert f"{200 + len(few) - 128} granted tools are left out" in many.messages[0][1]


def test_a_workspace_key_cannot_grant_what_uses_a_persons_account():
    key = Caller("wsp_1", None, WORKSPACE_KEY, credential_id="")
    agent = Definition.model_construct(kind=DefinitionKind.AGENT, config=Config(name="A"))
    grant = Grantable("calendar", "Reads a calendar.")
    assert why_not(key, agent, grant) is None
    assert why_not(key, agent, replace(grant, needs_person=True)).code == "GRANT_NEEDS_PERSON"
