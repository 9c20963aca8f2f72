import asyncio

from models.people import Role
from tests.support.client import refused
from tests.support.model_server import DEFAULT_ANSWER, Gate

LOOK = {"shape": "STAR", "color": "TEAL", "expression": "CALM"}
APPEARANCE = "appearance { shape color expression }"
CONTENT = (
    "name description instructions model fallbackModels reasoningEffort maxOutputTokens "
    "requiresPurpose starters"
)
FULL = {
    "name": "Guide",
    "description": "Shows the way.",
    "instructions": " Be brief.\n",
    "model": "openai:first",
    "fallbackModels": ["anthropic:second"],
    "reasoningEffort": "LOW",
    "maxOutputTokens": 500,
    "requiresPurpose": True,
    "starters": ["Where am I?"],
}
BARE = {
    "name": "Guide",
    "description": "",
    "instructions": "",
    "model": None,
    "fallbackModels": [],
    "reasoningEffort": None,
    "maxOutputTokens": None,
    "requiresPurpose": False,
    "starters": [],
}
BAD_CONTENT = [
    ("name", ""),
    ("name", " \t"),
    ("name", "x" * 129),
    ("description", "x" * 2001),
    ("instructions", "x" * 100_001),
    ("model", ""),
    ("model", "no-provider"),
    ("model", "gemini:has-no-key"),
    ("fallbackModels", ["nobody:nothing"]),
    ("fallbackModels", [f"openai:m{n}" for n in range(6)]),
    ("maxOutputTokens", 0),
    ("starters", [" "]),
    ("starters", ["x" * 201]),
    ("starters", list("abcde")),
]


def read_agent(client, agent_id, selection):
    return client.query(f"query($id: ID!) {{ agent(id: $id) {{ {selection} }} }}", id=agent_id)


def delete_agent(client, agent_id):
    return client.mutate("deleteAgent", "AgentIdInput", "deletedId", agentId=agent_id)


async def names(client):
    return [a["name"] for a in (await client.query("{ agents { nodes { name } } }"))["nodes"]]


async def test_an_agent_keeps_what_it_is_given_and_null_resets_it(owner):
    agent_id = await owner.create_agent(**FULL)
    assert await read_agent(owner, agent_id, f"{CONTENT} status version deleted") == FULL | {
        "status": "ACTIVE",
        "version": 1,
        "deleted": False,
    }
    assert await owner.update_agent(agent_id, CONTENT, name="Scout") == FULL | {"name": "Scout"}
    nulls = dict.fromkeys(FULL) | {"name": "Guide"}
    assert await owner.update_agent(agent_id, CONTENT, **nulls) == BARE
    assert await read_agent(owner, await owner.create_agent("Plain"), CONTENT) == BARE | {
        "name": "Plain"
    }


async def test_bad_content_is_refused_and_changes_nothing(owner):
    agent_id = await owner.create_agent("Guide")
    for field, value in BAD_CONTENT:
        creating = await refused(owner.create_agent(**{"name": "Other", field: value}))
        updating = await refused(owner.update_agent(agent_id, status="DRAFT", **{field: value}))
        for error in (creating, updating):
            assert (error.code, error.field) == ("VALIDATION_FAILED", field)
    assert (await refused(owner.update_agent(agent_id, name=None))).field == "name"
    assert await names(owner) == ["Guide"]
    assert await read_agent(owner, agent_id, "version status") == {"version": 1, "status": "ACTIVE"}


async def test_content_at_the_limits_is_accepted_and_trimmed(owner):
    name, instructions, starter = "😀" * 128, "é" * 100_000, "x" * 200
    agent_id = await owner.create_agent(
        f" {name} ", instructions=instructions, starters=[f" {starter}\n"] * 4
    )
    assert await read_agent(owner, agent_id, "name instructions starters") == {
        "name": name,
        "instructions": instructions,
        "starters": [starter] * 4,
    }


async def test_names_are_unique_among_live_agents_in_any_letter_case(owner):
    first, second = await owner.create_agent("Élan"), await owner.create_agent("Other")
    for error in (
        await refused(owner.create_agent(" éLAN ")),
        await refused(owner.update_agent(second, name="ÉLAN")),
    ):
        assert (error.code, error.field) == ("CONFLICT", "name")
    assert await owner.update_agent(first, "name", name="élan") == {"name": "élan"}
    await delete_agent(owner, first)
    rivals = await asyncio.gather(
        *(owner.create_agent("Élan") for _ in range(5)), return_exceptions=True
    )
    assert [each.code for each in rivals if not isinstance(each, str)] == ["CONFLICT"] * 4


async def test_only_a_change_of_content_adds_a_version(owner):
    agent_id = await owner.create_agent("Guide", instructions="One")
    for unchanged in ({}, {"instructions": "One", "name": " Guide "}, {"status": "INACTIVE"}):
        assert await owner.update_agent(agent_id, **unchanged) == {"version": 1}
    await owner.update_agent(agent_id, instructions="Two")
    await owner.update_agent(agent_id, name="Scout")

    page = "nodes { number name instructions } pageInfo { hasNextPage endCursor }"
    newest = (await read_agent(owner, agent_id, f"versions(first: 2) {{ {page} }}"))["versions"]
    after = newest["pageInfo"]["endCursor"]
    rest = (await read_agent(owner, agent_id, f'versions(after: "{after}") {{ {page} }}'))[
        "versions"
    ]
    assert [tuple(node.values()) for node in newest["nodes"] + rest["nodes"]] == [
        (3, "Scout", "Two"),
        (2, "Guide", "Two"),
        (1, "Guide", "One"),
    ]
    assert (newest["pageInfo"]["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)


async def test_of_saves_that_expect_one_version_only_one_wins(owner):
    agent_id = await owner.create_agent()
    saves = await asyncio.gather(
        *(owner.update_agent(agent_id, expectedVersion=1, instructions=f"{n}") for n in range(5)),
        return_exceptions=True,
    )
    assert saves.count({"version": 2}) == 1
    lost = [(each.code, each.field) for each in saves if each != {"version": 2}]
    assert lost == [("CONFLICT", "expectedVersion")] * 4
    stale = await refused(owner.update_agent(agent_id, expectedVersion=0, status="DRAFT"))
    assert stale.code == "CONFLICT"


async def test_a_session_keeps_the_version_that_it_opened_with(owner, model):
    agent_id = await owner.create_agent(instructions="Old", model="openai:old")
    session_id = await owner.create_session(agentId=agent_id)
    await owner.update_agent(agent_id, instructions="New", model="openai:new", requiresPurpose=True)
    await owner.ask("Hi", sessionId=session_id)
    await owner.ask("Hi", sessionId=await owner.create_session(agentId=agent_id, purpose="Test"))
    assert [(request.model, request.messages[0]) for request in model.requests] == [
        ("old", ("system", "Old")),
        ("new", ("system", "New")),
    ]
    assert await owner.session(session_id, "agentVersion agent { version }") == {
        "agentVersion": 1,
        "agent": {"version": 2},
    }


async def test_only_an_active_agent_takes_sessions_and_turns(owner):
    agent_id = await owner.create_agent()
    session_id = await owner.create_session(agentId=agent_id)
    for status in ("DRAFT", "INACTIVE"):
        await owner.update_agent(agent_id, status=status)
        errors = [
            await refused(owner.create_session(agentId=agent_id)),
            await refused(owner.import_session("Hi", agentId=agent_id)),
            await refused(owner.send("Hi", agentId=agent_id)),
            await refused(owner.send("Hi", sessionId=session_id)),
        ]
        assert {error.code for error in errors} == {"INVALID_STATE"}
    await owner.update_agent(agent_id, status="ACTIVE")
    assert (await owner.ask("Hi", sessionId=session_id))["outcome"] == "COMPLETED"


async def test_a_queued_message_is_not_answered_by_an_agent_switched_off_since(owner, model):
    gate = Gate()
    model.script([gate, "Fine"])
    agent_id = await owner.create_agent()
    session_id = (await owner.send("First", agentId=agent_id))["session"]["id"]
    await gate.reached()
    async with owner.converse("Second", sessionId=session_id) as stream:
        await stream.next()
        await owner.update_agent(agent_id, status="INACTIVE")
        gate.open()
        turn = (await stream.rest())[-1]["turn"]
    assert (turn["outcome"], turn["error"]["code"]) == ("FAILED", "AGENT_NOT_ACTIVE")
    assert len(model.requests) == 1


async def test_a_deleted_agent_is_seen_only_through_its_sessions(owner):
    agent_id = await owner.create_agent("Guide")
    session_id = (await owner.ask("Hi", agentId=agent_id))["sessionId"]
    assert await delete_agent(owner, agent_id) == {"deletedId": agent_id}
    assert (await read_agent(owner, agent_id, "id"), await names(owner)) == (None, [])
    errors = [
        await refused(delete_agent(owner, agent_id)),
        await refused(owner.update_agent(agent_id, status="ACTIVE")),
        await refused(owner.create_session(agentId=agent_id)),
    ]
    assert {error.code for error in errors} == {"NOT_FOUND"}
    assert await owner.session(session_id, "agent { name deleted }") == {
        "agent": {"name": "Guide", "deleted": True}
    }
    assert await owner.transcript(session_id) == ["Hi", DEFAULT_ANSWER]
    assert (await refused(owner.send("Again", sessionId=session_id))).code == "INVALID_STATE"


async def test_an_agent_can_require_a_purpose_before_the_first_turn(server, owner):
    agent_id = await owner.create_agent(requiresPurpose=True)
    at_once = await refused(owner.send("Hi", agentId=agent_id))
    assert await server.sql("SELECT count(*) FROM sessions") == [(0,)]
    session_id = await owner.create_session(agentId=agent_id, purpose=" ")
    blank = await refused(owner.send("Hi", sessionId=session_id))
    assert {(error.code, error.field) for error in (at_once, blank)} == {
        ("VALIDATION_FAILED", "purpose")
    }
    await owner.update_session(session_id, purpose="Plan a trip")
    assert (await owner.ask("Hi", sessionId=session_id))["outcome"] == "COMPLETED"


async def test_appearance_comes_from_the_id_unless_chosen(owner):
    ids = [await owner.create_agent(f"Agent {n}") for n in range(8)]
    derived = [await read_agent(owner, agent_id, APPEARANCE) for agent_id in ids]
    assert any(each != derived[0] for each in derived)
    assert await owner.update_agent(ids[0], APPEARANCE, appearance=LOOK) == {"appearance": LOOK}
    assert await owner.update_agent(ids[0], APPEARANCE, name="Scout") == {"appearance": LOOK}
    assert await owner.update_agent(ids[0], APPEARANCE, appearance=None) == derived[0]


async def test_agents_are_paged_newest_first(owner):
    for name in "ABC":
        await owner.create_agent(name)
    query = """query($after: String) {
      agents(first: 2, after: $after) { nodes { name } pageInfo { hasNextPage endCursor } } }"""
    first = await owner.query(query)
    await owner.create_agent("D")
    second = await owner.query(query, after=first["pageInfo"]["endCursor"])
    assert [node["name"] for node in first["nodes"] + second["nodes"]] == ["C", "B", "A"]
    assert (first["pageInfo"]["hasNextPage"], second["pageInfo"]["hasNextPage"]) == (True, False)
    error = await refused(owner.query(query, after="nonsense"))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "after")


async def test_the_default_agent_is_offered_only_while_it_is_active(server, owner):
    people = [owner, await server.member("Member", Role.MEMBER), await owner.guest()]

    def choose(agent_id):
        selection = "workspace { defaultAgent { id } }"
        return owner.mutate("setDefaultAgent", "SetDefaultAgentInput", selection, agentId=agent_id)

    async def offered():
        query = "{ viewer { workspace { defaultAgent { id } } } }"
        return [(await each.query(query))["workspace"]["defaultAgent"] for each in people]

    agent_id = await owner.create_agent()
    assert await choose(agent_id) == {"workspace": {"defaultAgent": {"id": agent_id}}}
    assert await offered() == [{"id": agent_id}] * 3
    assert (await owner.session(await owner.create_session(), "agent { id }"))["agent"] is None
    await owner.update_agent(agent_id, status="INACTIVE")
    assert await offered() == [None] * 3
    assert (await refused(choose(agent_id))).code == "INVALID_STATE"
    await owner.update_agent(agent_id, status="ACTIVE")
    await choose(None)
    assert await offered() == [None] * 3
    await choose(agent_id)
    await delete_agent(owner, agent_id)
    assert await offered() == [None] * 3


async def test_an_unknown_tool_group_is_refused(owner):
    error = await refused(owner.create_agent(toolGroups=["host", "unheard-of"]))
    assert (error.code, error.field) == ("UNKNOWN_GRANT", "toolGroups")
