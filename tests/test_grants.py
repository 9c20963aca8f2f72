import pytest

from tests.support.client import refused
from tests.support.model_server import Call, Gate

CORE = ["ask_questions", "update_plan", "publish_artifact", "read_context", "compact_conversation"]
# The core tools that an owner's chat has besides, in a workspace with no object type
OWNERS = ["read_documents", "write_document", "set_work_mode", "request_setup"]
MEMORY = ["read_memory", "propose_memory"]
RISKS = {"look": "READ", "save": "WRITE", "erase": "DESTRUCTIVE"}
ONLY_LOOK = [{"group": "host", "tools": ["look"]}]
CATALOG = """query($id: ID) {
  toolCatalog(agentId: $id) { name held grantable tools { name risk held asks } } }"""


@pytest.fixture(autouse=True)
async def tools(owner, host):
    for name, risk in RISKS.items():
        await host.register(owner, name, risk)


@pytest.fixture
def try_all(owner, model):
    """Calls each tool, and says whether it runs, asks or is refused."""
    words = {"SUCCEEDED": "runs", "PENDING": "asks", "FAILED": "refused"}

    async def call_each(session_id):
        model.script([Call(name, {}) for name in RISKS])
        await owner.ask("Go", sessionId=session_id)
        return " ".join(words[call["state"]] for call in (await owner.calls(session_id))[-3:])

    return call_each


async def test_which_calls_run_ask_or_are_refused(owner, host, model, try_all):
    cases = [
        ({}, None, "runs asks asks"),
        ({}, "AUTO", "runs runs asks"),
        ({"automaticTools": ["save", "erase"]}, "ASK", "runs runs asks"),
        ({"askTools": ["look", "save"]}, "AUTO", "asks asks asks"),
        ({"onlyTools": ONLY_LOOK}, "AUTO", "runs refused refused"),
        ({"onlyTools": [{"group": "host", "tools": []}]}, "AUTO", "refused refused refused"),
        ({"toolGroups": []}, "AUTO", "refused refused refused"),
    ]
    for number, (agent, mode, expected) in enumerate(cases):
        host.calls.clear()
        agent_id = await owner.create_agent(f"Agent {number}", **{"toolGroups": ["host"]} | agent)
        session_id = await owner.create_session(agentId=agent_id, approvalMode=mode)
        assert await try_all(session_id) == expected, agent
        fates = dict(zip(RISKS, expected.split(), strict=True))
        granted = [n for n in RISKS if fates[n] != "refused"]
        assert sorted(model.requests[-1].tools) == sorted(CORE + OWNERS + granted)
        assert {tool for tool, _ in host.ran} == {n for n in RISKS if fates[n] == "runs"}


async def test_an_open_session_gets_only_the_stricter_changes(owner, try_all):
    narrow = await owner.create_agent("Narrow", toolGroups=[])
    usual = await owner.create_agent("Usual")
    old = [await owner.create_session(agentId=agent_id) for agent_id in (narrow, usual)]
    await owner.update_agent(narrow, toolGroups=["host"])
    await owner.update_agent(usual, automaticTools=["save"], askTools=["look"])
    assert [await try_all(each) for each in old] == ["refused refused refused", "asks asks asks"]
    assert await try_all(await owner.create_session(agentId=narrow)) == "runs asks asks"


async def test_a_sessions_approval_mode_can_change(owner, try_all):
    session_id = await owner.create_session(agentId=await owner.create_agent())
    await owner.update_session(session_id, approvalMode="AUTO")
    assert await try_all(session_id) == "runs runs asks"


@pytest.mark.parametrize(
    ("change", "outcome", "state"),
    [({"toolGroups": []}, "COMPLETED", "FAILED"), ({"status": "INACTIVE"}, "FAILED", "CANCELLED")],
)
async def test_a_change_while_the_model_writes_holds(owner, host, model, change, outcome, state):
    gate, agent_id = Gate(), await owner.create_agent()
    model.script([gate, Call("look", {})])
    session_id = (await owner.send("Go", agentId=agent_id))["session"]["id"]
    await gate.reached()
    await owner.update_agent(agent_id, **change)
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == outcome
    assert ((await owner.calls(session_id))[0]["state"], host.ran) == (state, [])


async def test_general_chat_loads_a_group_for_the_rest_of_the_session(owner, model, try_all):
    session_id = await owner.create_session()
    assert await try_all(session_id) == "refused refused refused"
    before = model.requests[-1].tools
    assert sorted(before) == sorted([*CORE, "load_tools", *OWNERS, *MEMORY])
    model.script([Call("load_tools", {"group": group}) for group in ("host", "other")])
    await owner.ask("Load", sessionId=session_id)
    after = model.requests[-1].tools
    assert [name for name in after if name not in RISKS] == before
    assert [name for name in after if name in RISKS] == [*RISKS]
    assert await try_all(session_id) == "runs asks asks"
    assert await try_all(await owner.create_session()) == "refused refused refused"

    model.script(Call("load_tools", {"group": "host"}))
    await owner.ask("Load", agentId=await owner.create_agent(toolGroups=[]))
    assert "no such tool" in model.requests[-1].results[0][1]


async def test_the_catalog_shows_what_is_held_and_what_asks(owner):
    only = [{"group": "host", "tools": ["look", "save"]}]
    agent_id = await owner.create_agent(
        toolGroups=["host"], onlyTools=only, askTools=["look"], automaticTools=["save"]
    )
    groups = {group["name"]: group for group in await owner.query(CATALOG, id=agent_id)}
    core, host = groups["core"], groups["host"]
    assert all(tool["held"] for tool in core["tools"])
    assert [tool["name"] for tool in core["tools"] if not tool["asks"]][: len(CORE)] == CORE
    others = ("activity", "bulk", "image", "memory", "orchestration", "sandbox", "variables", "web")
    assert {name: (group["held"], group["grantable"]) for name, group in groups.items()} == {
        "core": (True, False),
        "host": (True, True),
        "notifications": (False, False),
        **dict.fromkeys(others, (False, True)),
    }
    assert [tuple(tool.values()) for tool in host["tools"]] == [
        ("look", "READ", True, True),
        ("save", "WRITE", True, False),
        ("erase", "DESTRUCTIVE", False, True),
    ]
    in_general_chat = [group["name"] for group in await owner.query(CATALOG) if group["held"]]
    assert in_general_chat == ["core", "memory"]
    assert (await refused((await owner.guest()).query(CATALOG))).code == "FORBIDDEN"


async def test_grants_that_make_no_sense_are_refused(owner):
    for agent, code, field in (
        ({"toolGroups": ["other"]}, "UNKNOWN_GRANT", "toolGroups"),
        ({"toolGroups": ["routine"]}, "UNKNOWN_GRANT", "toolGroups"),
        ({"toolGroups": ["notifications"]}, "ROUTINE_ONLY_GRANT", "toolGroups"),
        ({"onlyTools": [{"group": "other", "tools": []}]}, "UNKNOWN_GRANT", "onlyTools"),
        ({"askTools": ["save"], "automaticTools": ["save"]}, "VALIDATION_FAILED", "askTools"),
    ):
        error = await refused(owner.create_agent(**agent))
        assert (error.code, error.field) == (code, field)


async def test_a_guests_general_chat_cannot_load_host_tools(owner, host, model):
    model.script([Call("load_tools", {"group": "host"})], [Call("look", {})])
    guest = await owner.guest()
    session_id = (await guest.ask("Go"))["sessionId"]
    assert [call["state"] for call in await guest.calls(session_id)] == ["FAILED", "FAILED"]
    assert ("load_tools" in model.requests[0].tools, host.ran) == (False, [])
