"""Access in the roles and states that the table in tests/access leaves out."""

import json

import pytest
from sqlalchemy import insert

from models.base import new_id
from models.people import Role, Workspace, workspaces
from models.signals import AccessChanged
from services import keys, people
from tests.access.asking import ask
from tests.access.documents import document as operation
from tests.access.rules import OK, RULES, STRANGERS
from tests.access.trial import never_existed
from tests.support.client import refused
from tests.support.identity import backend_of, outcome
from tests.support.model_server import DEFAULT_ANSWER, Gate
from tests.support.routines import set_schedule, started_by
from tests.test_browser_tools import use_every_kind_of_tool


def mutation(field, input, selection="__typename"):
    return f"mutation($id: ID!) {{ {field}(input: {{ {input} }}) {{ {selection} }} }}"


NODE = "query($id: ID!) { node(id: $id) { id } }"
# The things of tests/access/rules.txt whose operations suit an id with each prefix.
LIKE = {
    "ses": ("session", "failed_session"),
    "agt": ("agent",),
    "rtn": ("routine", "deleted_routine"),
    "trg": ("trigger",),
    "run": ("run",),
    "key": ("api_key",),
    "trn": ("turn",),
    "apr": ("approval",),
    "qst": ("questions",),
    "brw": ("browser_call",),
    "htl": ("host_tool",),
}
ARMING = [
    mutation("createTrigger", "definitionId: $id, type: WEBHOOK"),
    mutation("setSchedule", 'definitionId: $id, schedule: { cron: "@yearly" }'),
    mutation("setSchedule", "definitionId: $id"),
]


def rules_taking(id):
    like = LIKE.get(id.partition("_")[0], ())
    return [r for r in RULES if not r.node_type and len(r.names) == 1 and r.names[0] in like]


async def assert_unseen(client, *ids):
    for id in ids:
        unknown = never_existed(id)
        assert await client.raw(NODE, id=id) == {"data": {"node": None}}
        assert await client.raw(NODE, id=unknown) == {"data": {"node": None}}
        for rule in rules_taking(id):
            text, (name,) = operation(rule, {}, depth=1), rule.names
            for transport in ("sse", "ws") if rule.kind == "subscription" else ("sse",):
                sender = client.using(transport=transport)
                answer = await ask(sender, text, {name: id})
                assert answer == await ask(sender, text, {name: unknown}), str(rule)
                refusals = {rule.expected[who] for who in STRANGERS if who != "nobody"} - {OK}
                assert answer.outcome in refusals, (str(rule), answer.text)


async def running_session(client, model, **input):
    """The ids of a session, its message and its turn, and the gate that holds the turn."""
    gate = Gate()
    model.script([gate, "Done"])
    sent = await client.send("First", clientMessageId="first", **input)
    await gate.reached()
    turn = (await client.session(sent["session"]["id"], "lastTurn { id }"))["lastTurn"]
    ids = [sent["session"]["id"], sent["message"]["id"], turn["id"]]
    await assert_seen(client, *ids)
    return ids, gate


async def assert_seen(client, *ids):
    assert [await client.query(NODE, id=id) for id in ids] == [{"id": id} for id in ids]


async def assert_untouched(client, session_id, gate):
    gate.open()
    turn = await client.ask("First", clientMessageId="first")
    assert (turn["outcome"], await client.transcript(session_id)) == (
        "COMPLETED",
        ["First", "Done"],
    )
    assert await client.session(session_id, "title archived") == {
        "title": "First",
        "archived": False,
    }


async def ids_of_viewer(client):
    viewer = await client.query("{ viewer { member { id } workspace { id } } }")
    return viewer["member"]["id"], viewer["workspace"]["id"]


async def key_ids(client):
    return [key["id"] for key in await client.query("{ apiKeys { id } }")]


@pytest.fixture
async def outsider(server):
    """The owner of a second workspace."""
    workspace = Workspace(id=new_id("wsp"), name="Elsewhere")
    await server.db.run(insert(workspaces).values(workspace.model_dump()))
    member = await people.add_member(server.db, workspace.id, "Outsider", Role.OWNER)
    _, secret = await keys.issue_key(server.db, workspace.id, member.id, "Outsider")
    return server.owner.using(key=secret)


async def test_someone_elses_session_and_key_are_like_unknown_ones(server, owner, model):
    member = await server.member("Member", Role.MEMBER)
    ids, gate = await running_session(member, model)
    managers = [owner, await backend_of(owner)]
    others = [await owner.guest(), await server.member("Other", Role.MEMBER)]
    for other in managers + others:
        await assert_unseen(other, *ids)
        assert await other.query("{ sessions { nodes { id } } }") == {"nodes": []}
        await (assert_seen if other in managers else assert_unseen)(other, *await key_ids(member))
    own_session = await owner.create_session()
    assert (await owner.stop(own_session, turnId=ids[2]))["outcome"] == "NO_ACTIVE_TURN"
    await assert_untouched(member, ids[0], gate)


async def test_nothing_crosses_workspaces(owner, outsider, model):
    agent_id = await owner.create_agent("Guide")
    await backend_of(owner)
    ids, gate = await running_session(owner, model, agentId=agent_id)
    ids += [agent_id, *await key_ids(owner), *await ids_of_viewer(owner)]
    await assert_seen(owner, *ids)
    await assert_unseen(outsider, *ids)
    lists = await outsider.raw(
        "{ agents { nodes { id } } sessions { nodes { id } } apiKeys { name } }"
    )
    assert lists["data"] == {
        "agents": {"nodes": []},
        "sessions": {"nodes": []},
        "apiKeys": [{"name": "Outsider"}],
    }
    await assert_untouched(owner, ids[0], gate)


async def test_calls_waits_and_artifacts_are_their_sessions(server, owner, outsider, host):
    member = await server.member("Member", Role.MEMBER)
    session_id = await use_every_kind_of_tool(member)
    fields = "openApprovals { id } openQuestions { id } openBrowserCalls { id }"
    waits = await member.session(session_id, fields)
    made = await member.session(session_id, "artifacts { nodes { id } }")
    rows = [row for (row,) in (*waits.values(), made["artifacts"]["nodes"])]
    ids = [row["id"] for row in [*rows, *await member.calls(session_id)]]
    await assert_seen(member, *ids)
    for other in (owner, outsider, await owner.guest(), await backend_of(owner)):
        await assert_unseen(other, *ids)

    await make_members_viewers(server)
    for id in ids[:3]:
        rule = rules_taking(id)[0]
        answer = await ask(member, operation(rule, {}, depth=1), {rule.names[0]: id})
        assert answer.outcome == "FORBIDDEN"
    assert await member.session(session_id, fields) == waits


async def test_a_host_tool_is_its_workspaces_and_its_managers(server, owner, outsider, host, model):
    tool = await host.register(owner, "look")
    await assert_seen(owner, tool["id"])
    for other in (outsider, await server.member("Member", Role.MEMBER), await owner.guest()):
        await assert_unseen(other, tool["id"])
    await host.register(outsider, "theirs")
    await outsider.ask("Hi", agentId=await outsider.create_agent())
    assert {"look", "theirs"} & set(model.requests[-1].tools) == {"theirs"}
    assert await owner.query("{ hostTools { id signingSecret } }") == [tool]


async def test_routines_triggers_and_runs_are_hidden_from_guests_and_outsiders(owner, outsider):
    routine_id, agent_id = await owner.create_routine(), await owner.create_agent()
    hooks = [await owner.create_webhook(id) for id in (routine_id, agent_id)]
    await set_schedule(owner, agent_id)
    ids = [routine_id, *(hook["id"] for hook in hooks)]
    ids += [await started_by(owner, hook) for hook in hooks]
    guest = await owner.guest()
    for other in (outsider, guest):
        await assert_unseen(other, *ids)
        lists = await other.raw(
            """{ routines { nodes { id } }
              a: runs(filter: { definitionKind: AGENT }) { nodes { id } }
              b: runs(filter: { definitionKind: ROUTINE }) { nodes { id } } }"""
        )
        assert list(lists["data"].values()) == [{"nodes": []}] * 3
    agents = await guest.query("{ agents { nodes { schedule { cron } triggers { id } } } }")
    assert agents["nodes"] == [{"schedule": None, "triggers": []}]
    for document in ARMING:
        assert await outcome(guest.query(document, id=agent_id)) == "FORBIDDEN"
    await assert_seen(owner, *ids)


async def test_others_read_a_routine_but_only_admins_and_backends_change_it(server, owner):
    callers = [
        ("FORBIDDEN", await server.member("Viewer", Role.VIEWER)),
        ("FORBIDDEN", await server.member("Member", Role.MEMBER)),
        ("ok", await server.member("Admin", Role.ADMIN)),
        ("ok", await backend_of(owner)),
    ]
    documents = {
        "run": ["query($id: ID!) { run(id: $id) { id } }", mutation("cancelRun", "runId: $id")],
        "trg": [
            mutation("updateTrigger", "triggerId: $id, enabled: false"),
            mutation("rotateWebhook", "triggerId: $id"),
            mutation("deleteTrigger", "triggerId: $id"),
        ],
        "rtn": [
            "query($id: ID!) { routine(id: $id) { id } }",
            "query($id: ID!) { runs(filter: { definitionId: $id }) { nodes { id } } }",
            *ARMING,
            mutation("updateRoutine", 'routineId: $id, name: "Mine"'),
            mutation("setRoutineActive", "routineId: $id, active: true"),
            mutation("setRoutineActive", "routineId: $id, active: false"),
            mutation("runRoutine", "routineId: $id"),
            mutation("deleteRoutine", "routineId: $id"),
            mutation("restoreRoutine", "routineId: $id"),
        ],
    }
    for expected, client in callers:
        routine_id = await owner.create_routine()
        hook = await owner.create_webhook(routine_id)
        ids = [await owner.run_routine(routine_id), hook["id"], routine_id]
        await assert_seen(client, *ids)
        for id in ids:
            for document in documents[id[:3]]:
                code = await outcome(client.query(document, id=id))
                assert code == ("ok" if document.startswith("query") else expected), document
    assert await outcome(callers[0][1].create_routine()) == "FORBIDDEN"


async def test_names_and_external_ids_belong_to_their_workspace(owner, outsider):
    await owner.create_agent("Guide")
    await outsider.create_agent("Guide")
    ours, theirs = await owner.guest("user-1"), await outsider.guest("user-1")
    assert set(await ids_of_viewer(ours)).isdisjoint(await ids_of_viewer(theirs))
    await assert_unseen(theirs, await ours.create_session())


async def test_a_guest_sees_active_agents_without_their_workings_and_nobody_else(owner):
    guest, other_guest = await owner.guest("a"), await owner.guest("b")
    draft = await owner.create_agent("Draft", status="DRAFT")
    agent_id = await owner.create_agent("Guide", instructions="The hidden prompt")
    await backend_of(owner)
    others = [(await ids_of_viewer(each))[0] for each in (owner, other_guest)]
    await assert_unseen(
        guest, draft, *others, *await key_ids(owner), await other_guest.create_session()
    )
    await assert_seen(guest, agent_id, *await ids_of_viewer(guest))

    turn = await guest.ask("Hi", agentId=agent_id)
    assert turn["text"] == DEFAULT_ANSWER
    shown = {"name": "Guide", "instructions": ""}
    assert await guest.query("{ agents { nodes { name instructions } } }") == {"nodes": [shown]}
    await owner.update_agent(agent_id, status="INACTIVE")
    assert await guest.session(turn["sessionId"], "agent { name instructions }") == {"agent": shown}
    versions = await guest.raw(
        "{ sessions { nodes { agent { versions { nodes { instructions } } } } } }"
    )
    assert versions["errors"][0]["extensions"]["code"] == "FORBIDDEN"
    assert "hidden" not in json.dumps(versions)


async def test_what_each_role_may_do(server, owner):
    callers = {
        role.value: await server.member(role.value, role)
        for role in (Role.GUEST, Role.VIEWER, Role.MEMBER, Role.ADMIN, Role.OWNER)
    }
    callers["BACKEND"] = await backend_of(owner)
    chatters, admins = "GUEST MEMBER ADMIN OWNER", "ADMIN OWNER BACKEND"
    readers = f"VIEWER MEMBER {admins}"
    personal = [
        (chatters, mutation("createSession", "agentId: $id")),
        (chatters, mutation("importSession", "agentId: $id, messages: []")),
        (chatters, mutation("sendMessageAndWait", 'agentId: $id, text: "Hi"')),
        (chatters, "mutation { setDefaultChatModel(input: {}) { __typename } }"),
        ("MEMBER ADMIN OWNER", 'mutation { createApiKey(input: { name: "Key" }) { secret } }'),
    ]
    impersonal = [
        (readers, "query($id: ID!) { agent(id: $id) { versions { nodes { number } } } }"),
        (
            f"MEMBER {admins}",
            "mutation($name: String!) { createAgent(input: { name: $name }) { __typename } }",
        ),
        (admins, mutation("updateAgent", 'agentId: $id, instructions: "New"')),
        (admins, mutation("setDefaultAgent", "agentId: $id")),
        (admins, 'mutation { createAccessToken(input: { externalId: "a" }) { token } }'),
        (
            admins,
            'mutation { createApiKey(input: { name: "Key", forWorkspace: true }) { secret } }',
        ),
        (admins, mutation("deleteAgent", "agentId: $id")),
    ]
    for role, client in callers.items():
        agent_id = await owner.create_agent(f"For {role}")
        for rule in personal + impersonal:
            allowed, document = rule
            refusal = "PERSON_REQUIRED" if role == "BACKEND" and rule in personal else "FORBIDDEN"
            code = await outcome(client.query(document, id=agent_id, name=f"By {role}"))
            assert code == ("ok" if role in allowed.split() else refusal), (role, document)


async def test_a_member_edits_only_their_own_agents(server, owner):
    author, colleague = [await server.member(name, Role.MEMBER) for name in ("Author", "Colleague")]
    own = await author.create_agent("Own")
    ownerless = await (await backend_of(owner)).create_agent("Ownerless")
    for client, agent_id in ((colleague, own), (author, ownerless)):
        assert (await refused(client.update_agent(agent_id, name="Mine"))).code == "FORBIDDEN"
    assert await author.update_agent(own, instructions="New") == {"version": 2}
    assert await outcome(author.query(mutation("deleteAgent", "agentId: $id"), id=own)) == "ok"


async def make_members_viewers(server):
    await server.sql("UPDATE members SET role = 'VIEWER' WHERE role = 'MEMBER'")
    server.app.ctx.bus.publish(AccessChanged())


async def test_a_member_made_a_viewer_still_reads_but_no_longer_chats(server, model):
    member = await server.member("Member", Role.MEMBER)
    agent_id = await member.create_agent()
    (session_id, *_), gate = await running_session(member, model)
    async with member.converse("Queued", sessionId=session_id) as stream:
        await stream.next()
        await make_members_viewers(server)
        gate.open()
        turn = (await stream.rest())[-1]["turn"]
    assert (turn["outcome"], turn["error"]["code"], len(model.requests)) == (
        "FAILED",
        "FORBIDDEN",
        1,
    )
    assert await member.transcript(session_id) == ["First", "Done", "Queued"]
    assert await outcome(member.send("Again", sessionId=session_id)) == "FORBIDDEN"
    assert await outcome(member.update_agent(agent_id, name="Other")) == "FORBIDDEN"


async def test_a_refused_update_by_a_viewer_changes_nothing(server):
    member = await server.member("Member", Role.MEMBER)
    session_id = await member.create_session(title="Old")
    await make_members_viewers(server)
    changing = member.update_session(session_id, title="New", model="openai:test-model")
    assert await outcome(changing) == "FORBIDDEN"
    assert await member.session(session_id, "title model") == {"title": "Old", "model": None}
