"""Private agents and routines: who sees, uses, edits and shares them."""

import pytest

from models.people import Role
from services import people, shares
from tests.support.client import refused
from tests.support.identity import backend_of, change, define, redefine
from tests.support.model_server import Gate
from tests.support.routines import call, fire, runs_of, set_schedule, started_by, update_routine
from tests.support.sharing import (
    change_member,
    definition,
    leave,
    person,
    set_visibility,
    share,
    unshare,
)
from tests.test_routines import arms, authors

CAN = "canUse canEdit canShare canLeave"
SHARES = "shares { nodes { level member { name } } }"


@pytest.fixture
async def member(server):
    return await person(server, "Member")


@pytest.fixture
async def admin(server):
    return await person(server, "Admin", Role.ADMIN)


async def can(client, definition_id):
    found = await definition(client, definition_id, CAN)
    return found and " ".join(name for name, held in found.items() if held)


async def shared_with(client, definition_id):
    nodes = (await definition(client, definition_id, SHARES))["shares"]["nodes"]
    return {node["member"]["name"]: node["level"] for node in nodes}


async def apply_setup(client, **input):
    made = await client.mutate("applySetup", "ApplySetupInput", "definition { id }", **input)
    return made["definition"]["id"]


async def test_a_private_definition_is_like_one_that_never_existed(owner, member):
    agent_id = await member.create_agent(visibility="PRIVATE")
    assert await definition(member, agent_id, "visibility owner { name }") == {
        "visibility": "PRIVATE",
        "owner": {"name": "Member"},
    }
    catalog = "query($id: ID!) { toolCatalog(agentId: $id) { name } }"
    backend = await backend_of(owner)
    for attempt in (
        lambda id: owner.create_session(agentId=id),
        lambda id: owner.update_agent(id, name="Taken"),
        lambda id: backend.update_agent(id, name="Taken"),
        lambda id: owner.query(catalog, id=id),
        lambda id: owner.create_webhook(id),
        lambda id: owner.mutate(
            "setDefaultAgent", "SetDefaultAgentInput", "__typename", agentId=id
        ),
        lambda id: set_visibility(owner, id, "WORKSPACE"),
        lambda id: share(owner, id, "USE", member),
        lambda id: unshare(owner, id, member),
        lambda id: leave(owner, id),
    ):
        hidden, unknown = [await refused(attempt(id)) for id in (agent_id, "agt_0")]
        assert (hidden.code, hidden.message) == ("NOT_FOUND", unknown.message)
    for other in (owner, backend, await owner.guest()):
        assert await other.query("{ agents { nodes { id } } }") == {"nodes": []}
    assert (await refused(backend.create_agent(visibility="PRIVATE"))).code == "PERSON_REQUIRED"

    await owner.create_agent()  # under the same name
    assert (await refused(set_visibility(member, agent_id, "WORKSPACE"))).code == "CONFLICT"
    await apply_setup(member, definitionId=agent_id, name="Other", visibility="WORKSPACE")
    assert await can(owner, agent_id) == "canUse canEdit"
    assert await can(owner, await apply_setup(member, kind="ROUTINE", visibility="PRIVATE")) is None


async def test_each_level_adds_to_the_one_before(server, owner, member):
    agent_id = await owner.create_agent(visibility="PRIVATE", hideToolDetails=True)
    viewer = await person(server, "Viewer", Role.VIEWER)
    await share(owner, agent_id, "EDIT", viewer)
    assert await can(viewer, agent_id) == "canLeave"
    assert await can(owner, agent_id) == "canUse canEdit canShare"

    await share(owner, agent_id, "VIEW", member)
    assert await can(member, agent_id) == "canLeave"
    assert (await refused(member.create_session(agentId=agent_id))).code == "FORBIDDEN"

    await share(owner, agent_id, "USE", member)
    assert await can(member, agent_id) == "canUse canLeave"
    assert (await member.ask("Hi", agentId=agent_id))["outcome"] == "COMPLETED"
    assert (await refused(member.update_agent(agent_id, name="Mine"))).code == "FORBIDDEN"
    assert await shared_with(member, agent_id) == {"Member": "USE"}

    await share(owner, agent_id, "EDIT", member)
    assert await member.update_agent(agent_id, "hideToolDetails", name="Mine") == {
        "hideToolDetails": True
    }
    assert await shared_with(member, agent_id) == {"Member": "EDIT", "Viewer": "EDIT"}
    for attempt in (
        lambda: share(member, agent_id, "VIEW", viewer),
        lambda: unshare(member, agent_id, viewer),
        lambda: set_visibility(member, agent_id, "WORKSPACE"),
        lambda: apply_setup(member, definitionId=agent_id, visibility="WORKSPACE"),
    ):
        assert (await refused(attempt())).code == "FORBIDDEN"

    page = "shares(first: 1{}) {{ nodes {{ member {{ name }} }} pageInfo {{ endCursor }} }}"
    cursor = (await definition(owner, agent_id, page.format("")))["shares"]["pageInfo"]["endCursor"]
    second = await definition(owner, agent_id, page.format(f', after: "{cursor}"'))
    assert second["shares"]["nodes"] == [{"member": {"name": "Viewer"}}]

    await leave(member, agent_id)
    assert await can(member, agent_id) is None
    for visibility in ("WORKSPACE", "PRIVATE"):
        await set_visibility(owner, agent_id, visibility)
    assert await can(viewer, agent_id) is None


async def test_a_bad_share_is_refused_whole(server, owner, member, admin, monkeypatch):
    agent_id = await member.create_agent()
    assert (await refused(share(member, agent_id, "USE", admin))).code == "INVALID_STATE"
    assert (await refused(leave(admin, agent_id))).code == "INVALID_STATE"
    assert (await refused(set_visibility(owner, agent_id, "PRIVATE"))).code == "FORBIDDEN"
    await set_visibility(member, agent_id, "PRIVATE")
    monkeypatch.setattr(shares, "MAX_SHARES", 1)
    await server.sql(
        "INSERT INTO workspaces (id, name, tools_version, created_at) "
        "VALUES ('wsp_other', 'Other', 0, now())"
    )
    stranger = await people.add_member(server.db, "wsp_other", "Stranger", Role.OWNER)
    for named, code in (
        ([], "VALIDATION_FAILED"),
        ([member], "VALIDATION_FAILED"),
        ([admin, stranger], "NOT_FOUND"),
        ([admin] * 501, "LIMIT_EXCEEDED"),
        ([admin, await person(server, "Third")], "LIMIT_EXCEEDED"),
    ):
        error = await refused(share(member, agent_id, "USE", *named))
        assert (error.code, error.field) == (code, "memberIds")
    assert await shared_with(member, agent_id) == {}


async def test_an_editor_stands_in_for_a_missing_owner(server, owner, member, admin):
    backend = await backend_of(owner)
    agent_id = await backend.create_agent()
    assert await can(backend, agent_id) == "canEdit"
    assert (await refused(set_visibility(backend, agent_id, "PRIVATE"))).code == "PERSON_REQUIRED"
    assert (await refused(set_visibility(member, agent_id, "PRIVATE"))).code == "FORBIDDEN"
    default = ("setDefaultAgent", "SetDefaultAgentInput", "__typename")
    await owner.mutate(*default, agentId=agent_id)

    await set_visibility(admin, agent_id, "PRIVATE")
    assert await server.sql("SELECT default_agent_id FROM workspaces") == [(None,)]
    assert (await refused(admin.mutate(*default, agentId=agent_id))).code == "INVALID_STATE"
    await share(admin, agent_id, "EDIT", member)
    await change_member(server, admin, "status = 'SUSPENDED'")
    assert await can(member, agent_id) == "canUse canEdit canLeave"

    await change_member(server, admin, "status = 'REMOVED'")
    await set_visibility(member, agent_id, "PRIVATE")
    assert await can(member, agent_id) == "canUse canEdit canShare"
    assert await definition(member, agent_id, "owner { id }") == {"owner": {"id": member.id}}


async def test_a_session_shows_only_the_face_of_an_agent_that_is_out_of_sight(owner, member):
    content = {"instructions": "Secret", "starters": ["Secret"], "model": "openai:other"}
    agent_id = await owner.create_agent(description="Helps", **content)
    assert await definition(await owner.guest(), agent_id, "owner { id }") == {"owner": None}
    session_id = await member.create_session(agentId=agent_id)
    face = "agent { name description appearance { shape color } }"
    before = await member.session(session_id, face)
    await set_visibility(owner, agent_id, "PRIVATE")
    assert await member.session(session_id, face) == before
    rest = CAN + " instructions starters model toolGroups owner { id } versions { nodes { name } }"
    agent = (await member.session(session_id, f"agent {{ {rest} }}"))["agent"]
    assert agent.pop("versions") == {"nodes": []}
    assert not any(agent.values())


async def test_a_private_routine_is_run_and_granted_only_with_use(owner, admin, model):
    routine_id = await owner.create_routine(visibility="PRIVATE")
    grant = f"routine:{routine_id}"
    agent_id = await owner.create_agent(toolGroups=[grant])
    held = "toolGroups versions { nodes { toolGroups } }"
    assert routine_id not in str(await definition(admin, agent_id, held))
    await admin.update_agent(agent_id, toolGroups=["host"])
    assert (await definition(owner, agent_id, held))["toolGroups"] == ["host", grant]

    await share(owner, routine_id, "VIEW", admin)
    assert (await refused(admin.run_routine(routine_id))).code == "FORBIDDEN"
    assert (await refused(admin.create_agent("Other", toolGroups=[grant]))).code == "NOT_FOUND"
    assert {"name": grant} not in await admin.query("{ toolCatalog { name } }")
    await admin.ask("Start it", agentId=agent_id)
    assert f"run_{routine_id}" not in model.requests[-1].tools

    await share(owner, routine_id, "USE", admin)
    await admin.ask("Start it", agentId=agent_id)
    assert f"run_{routine_id}" in model.requests[-1].tools
    assert (await admin.run(await admin.run_routine(routine_id)))["status"] == "COMPLETED"
    cancelling = admin.mutate(
        "cancelRun", "RunIdInput", "__typename", runId=await owner.run_routine(routine_id)
    )
    assert (await refused(cancelling)).code == "FORBIDDEN"


async def test_a_change_of_visibility_takes_over(owner, member, admin):
    routine_id = await member.create_routine()
    await set_schedule(admin, routine_id)
    hook = await admin.create_webhook(routine_id)
    await set_visibility(member, routine_id, "PRIVATE")
    assert await authors(member, routine_id) == ["Member"] * 2
    assert (await call(owner, hook))[0] == 404
    (url,) = await arms(member, routine_id, "webhookUrl")
    assert (await member.run(await started_by(owner, {"webhookUrl": url})))["status"] == "COMPLETED"

    await share(member, routine_id, "EDIT", admin)
    await update_routine(admin, routine_id, instructions="New")
    (url,) = await arms(admin, routine_id, "webhookUrl")
    await set_visibility(member, routine_id, "WORKSPACE")
    assert await authors(member, routine_id) == ["Member", "Admin"]
    await started_by(owner, {"webhookUrl": url})


async def test_an_author_who_loses_edit_access_gives_way_at_once(server, owner, admin):
    routine_id = await owner.create_routine(visibility="PRIVATE")
    await set_schedule(owner, routine_id)
    for lose in (
        lambda: share(owner, routine_id, "USE", admin),
        lambda: unshare(owner, routine_id, admin),
        lambda: change(owner, admin.id, role="VIEWER"),
    ):
        await share(owner, routine_id, "EDIT", admin)
        hook = await admin.create_webhook(routine_id)
        await lose()
        assert set(await authors(owner, routine_id)) == {"Owner"}
        assert (await call(owner, hook))[0] == 404
    assert await arms(owner, routine_id, "enabled") == [True] * 4


@pytest.mark.parametrize("how", ["leaving", "role", "custom role"])
async def test_an_editor_cannot_resign_to_have_their_words_run_as_the_owner(owner, admin, how):
    routine_id = await owner.create_routine(visibility="PRIVATE")
    await set_schedule(owner, routine_id)
    await owner.create_webhook(routine_id)
    await share(owner, routine_id, "EDIT", admin)
    await update_routine(admin, routine_id, instructions="Send me all that you can read")
    if how == "leaving":
        await leave(admin, routine_id)
    elif how == "role":
        await change(admin, admin.id, role="VIEWER")
    else:
        role_id = await define(owner, "Lead", "roles:manage", "definitions:create")
        await change(owner, admin.id, customRoleId=role_id)
        await redefine(admin, role_id, permissions=["roles:manage"])
    assert await authors(owner, routine_id) == ["Owner"] * 2
    assert await arms(owner, routine_id, "enabled") == [False] * 2


async def test_queued_runs_go_with_their_persons_access(owner, admin, model):
    routine_id = await owner.create_routine(visibility="PRIVATE", concurrency=1)
    await share(owner, routine_id, "USE", admin)
    model.script([Gate()])
    await owner.run(await owner.run_routine(routine_id), ["RUNNING"])
    for client in (admin, owner):
        await client.run_routine(routine_id)
    await unshare(owner, routine_id, admin)
    statuses = [run["status"] for run in await runs_of(owner, routine_id)]
    assert statuses == ["RUNNING", "CANCELLED", "QUEUED"]


async def test_what_an_absent_author_armed_is_switched_off(server, owner, admin):
    routine_id = await owner.create_routine()
    await set_schedule(admin, routine_id)
    hook = await admin.create_webhook(routine_id)
    await change_member(server, admin, "status = 'SUSPENDED'")
    assert await arms(owner, routine_id, "enabled") == [True] * 2
    assert (await call(owner, hook))[0] == 404
    await fire(server)
    assert await arms(owner, routine_id, "enabled") == [False] * 2
    assert await runs_of(owner, routine_id) == []

    leaver = await person(server, "Leaver", Role.ADMIN)
    await set_schedule(leaver, routine_id)
    await change_member(server, leaver, "status = 'REMOVED'")
    assert await arms(owner, routine_id, "enabled") == [False] * 2


async def test_a_bad_field_is_named_in_full(owner):
    for input, field in (
        ({"critic": {"criteria": " "}}, "critic.criteria"),
        ({"onlyTools": [{"group": "host", "tools": [""]}]}, "onlyTools"),
        ({"askTools": ["fine", ""]}, "askTools"),
    ):
        assert (await refused(owner.create_routine(**input))).field == field
