"""Schedules that run once for each person whom a routine is shared with."""

import asyncio

import pytest

from models.base import now
from models.people import Role
from services import schedules
from services.runs import queueing
from services.tools.built_in import CORE_TOOLS
from tests.support.client import eventually, refused
from tests.support.model_server import Call, Gate
from tests.support.records import create_record, create_type, read_record
from tests.support.routines import (
    ASK,
    YEARLY,
    fire,
    make_due,
    read_routine,
    runs_of,
    set_active,
    set_schedule,
    update_routine,
)
from tests.support.sharing import change_member, definition, leave, person, set_visibility, share
from tests.test_memory import TOOLS, propose, read, recalled, write

AUDIENCE = {"cron": YEARLY, "runFor": "AUDIENCE"}


@pytest.fixture
async def chief(server):
    return await person(server, "Chief", Role.OWNER)


@pytest.fixture
async def routine_id(chief):
    return await chief.create_routine(visibility="PRIVATE", toolGroups=["notifications"])


async def settled(server, until="status NOT IN ('QUEUED', 'RUNNING')"):
    await eventually(lambda: server.sql(f"SELECT FROM runs HAVING bool_and({until})"))


async def occurrence(server, client, routine_id):
    """Fires one, and returns its runs by their person's name."""
    since = now().isoformat()
    await fire(server)
    await settled(server)
    return {r["actsFor"]["name"]: r for r in await runs_of(client, routine_id, since=since)}


async def mode(client, routine_id):
    found = await read_routine(client, routine_id, "schedule { runFor enabled }")
    return tuple(found["schedule"].values())


async def test_each_person_gets_one_run_of_their_own(server, chief, routine_id):
    user, editor, watcher, away = [await person(server, n) for n in ("User", "Editor", "W", "Away")]
    await share(chief, routine_id, "USE", user, away, await person(server, "Viewer", Role.VIEWER))
    await share(chief, routine_id, "EDIT", editor)
    await share(chief, routine_id, "VIEW", watcher)
    await change_member(server, away, "status = 'SUSPENDED'")
    await set_schedule(chief, routine_id, runFor="AUDIENCE", continueConversation=True)
    await make_due(server, due := now())
    await asyncio.gather(*(schedules.fire_due(server.app.ctx) for _ in range(3)))
    await fire(server, due)  # as a server would whose clock is behind
    await settled(server)
    first = await runs_of(user, routine_id)
    assert [(run["actsFor"]["name"], run["status"], bool(run["session"])) for run in first] == [
        ("Chief", "COMPLETED", False),
        ("User", "COMPLETED", True),
        ("Editor", "COMPLETED", False),
        ("Viewer", "SKIPPED", False),
    ]

    await set_schedule(chief, routine_id, "0 0 2 1 *")
    second = await occurrence(server, user, routine_id)
    assert second["User"]["session"] == first[1]["session"]
    assert await server.sql("SELECT count(DISTINCT session_id) FROM runs") == [(3,)]

    await set_visibility(chief, routine_id, "WORKSPACE")
    assert await mode(chief, routine_id) == ("AUTHOR", True)
    assert list(await occurrence(server, user, routine_id)) == ["Chief"]
    theirs = await chief.run(first[1]["id"], selection="contentWithheld")
    assert (theirs["contentWithheld"], theirs["output"]) == (True, None)


async def test_one_persons_trouble_stops_nobody_else(server, chief, routine_id, model, monkeypatch):
    await share(chief, routine_id, "USE", user := await person(server, "User"))
    await update_routine(chief, routine_id, concurrency=1)
    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    model.script([ASK])
    for expected in (["WAITING", "COMPLETED"], ["SKIPPED", "COMPLETED"]):
        runs = await occurrence(server, chief, routine_id)
        assert [runs[name]["status"] for name in ("Chief", "User")] == expected
    assert runs["Chief"]["error"] == {"code": "PREVIOUS_RUN_UNFINISHED"}

    monkeypatch.setattr(queueing, "MAX_QUEUED_RUNS", 1)
    await set_schedule(chief, routine_id, allowOverlap=True)
    runs = await occurrence(server, user, routine_id)
    assert (runs["Chief"]["status"], runs["User"]["error"]) == ("COMPLETED", {"code": "QUEUE_FULL"})


async def test_a_notification_offers_to_leave(server, owner, chief, routine_id, model):
    guest = await owner.guest(name="Guest")
    guest_id = (await guest.query("{ viewer { member { id } } }"))["member"]["id"]
    await share(chief, routine_id, "USE", guest_id)
    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    notify = [Call("notify", {"title": "News"})]
    model.answer_with(lambda request: ["Done"] if request.results else notify)
    await fire(server)

    async def notices(client):
        listed = "{ viewer { inbox { notifications { nodes { definitionId canLeave } } } } }"
        return (await client.query(listed))["inbox"]["notifications"]["nodes"]

    for client in (chief, guest):
        found = await eventually(lambda client=client: notices(client))
        assert found == [{"definitionId": routine_id, "canLeave": client is guest}]
    await leave(guest, routine_id)
    assert not (await notices(guest))[0]["canLeave"]
    await settled(server)
    assert list(await occurrence(server, chief, routine_id)) == ["Chief"]


async def test_only_a_permitted_owner_sets_it_and_alters_the_routine(server, chief, routine_id):
    admin, peer = await person(server, "Admin", Role.ADMIN), await person(server, "P", Role.OWNER)
    await share(chief, routine_id, "EDIT", peer)
    for client, target, code in (
        (peer, routine_id, "FORBIDDEN"),
        (admin, await admin.create_routine(visibility="PRIVATE"), "FORBIDDEN"),
        (chief, await chief.create_routine(), "VALIDATION_FAILED"),
        (chief, await chief.create_agent(visibility="PRIVATE"), "VALIDATION_FAILED"),
    ):
        assert (await refused(set_schedule(client, target, runFor="AUDIENCE"))).code == code

    await peer.create_webhook(routine_id)
    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    assert await definition(peer, routine_id, "canEdit triggers { author { name } }") == {
        "canEdit": False,
        "triggers": [{"author": {"name": "Chief"}}],
    }
    for attempt in (
        lambda: update_routine(peer, routine_id, name="Mine"),
        lambda: set_active(peer, routine_id, False),
        lambda: set_schedule(peer, routine_id, runFor="AUTHOR"),
    ):
        assert (await refused(attempt())).code == "FORBIDDEN"

    await change_member(server, chief, "role = 'ADMIN'")
    assert await mode(chief, routine_id) == ("AUDIENCE", False)
    for attempt in (set_schedule, lambda *given: set_active(*given, True)):
        assert (await refused(attempt(chief, routine_id))).code == "FORBIDDEN"
    await set_schedule(chief, routine_id, None)
    await set_schedule(peer, routine_id)
    assert await mode(chief, routine_id) == ("AUTHOR", True)


async def test_only_reads_and_notifications_stay(server, chief, routine_id, host, model):
    tools = {n: await host.register(chief, n, r) for n, r in (("look", "READ"), ("pay", "WRITE"))}
    groups = ["host", "notifications", f"routine:{await chief.create_routine()}"]
    await update_routine(chief, routine_id, toolGroups=groups)
    private = {"name": "New", "visibility": "PRIVATE", "toolGroups": groups}
    for field, input in (
        ("setSchedule", {"definitionId": routine_id, "enabled": True}),
        ("createRoutine", private),
        ("applySetup", private | {"kind": "ROUTINE"}),
    ):
        kind = f"{field[0].upper()}{field[1:]}Input"
        done = await chief.mutate(field, kind, "removedGrants", schedule=AUDIENCE, **input)
        assert done == {"removedGrants": [groups[2], "pay"]}
    for change in ({"toolGroups": groups}, {"onlyTools": None}):
        error = await refused(update_routine(chief, routine_id, **change))
        assert (error.code, error.field) == ("VALIDATION_FAILED", "toolGroups")

    async def offered():
        await occurrence(server, chief, routine_id)
        return model.requests[-1].tools[len(CORE_TOOLS) :]

    await host.register(chief, "later", "WRITE")
    assert await offered() == ["read_documents", "look", "notify"]
    await chief.mutate(
        "updateHostTool",
        "UpdateHostToolInput",
        "__typename",
        hostToolId=tools["look"]["id"],
        risk="WRITE",
    )
    assert await offered() == ["read_documents", "notify"]


async def test_a_read_that_becomes_a_write_is_gone_from_a_run_under_way(server, chief, host, model):
    tool = await host.register(chief, "look")
    routine_id = await chief.create_routine(visibility="PRIVATE", toolGroups=["host"])
    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    model.script([gate := Gate(), Call("look", {})])
    await fire(server)
    await gate.reached()
    assert "look" in model.requests[0].tools
    await chief.mutate(
        "updateHostTool", "UpdateHostToolInput", "__typename", hostToolId=tool["id"], risk="WRITE"
    )
    gate.open()
    await settled(server)
    assert host.ran == []


@pytest.mark.parametrize("ending", ["runFor", "schedule", "visibility"])
async def test_a_run_keeps_its_bounds_when_the_mode_ends(server, chief, routine_id, model, ending):
    await share(chief, routine_id, "USE", user := await person(server, "User"))
    await create_type(chief)
    theirs = await create_record(user, {"name": "Theirs"}, visibility="PRIVATE")
    await update_routine(chief, routine_id, concurrency=1)
    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    model.script(
        [gate := Gate(), "The owner's run is done."],
        [
            Call("update_record", {"recordId": theirs, "values": {"name": "Changed"}}),
            Call("create_record", {"type": "deal", "values": {"name": "Copy"}}),
        ],
    )
    await fire(server)
    await gate.reached()
    await {
        "runFor": lambda: set_schedule(chief, routine_id, runFor="AUTHOR"),
        "schedule": lambda: set_schedule(chief, routine_id, None),
        "visibility": lambda: set_visibility(chief, routine_id, "WORKSPACE"),
    }[ending]()
    gate.open()
    await settled(server)
    assert await read_record(user, theirs, "title") == {"title": "Theirs"}
    listed = await user.query("{ records { nodes { title visibility } } }")
    assert listed["nodes"][0] == {"title": "Copy", "visibility": "PRIVATE"}


async def test_no_run_for_an_audience_has_the_routines_memory(server, chief, model):
    routine_id = await chief.create_routine(visibility="PRIVATE", toolGroups=["memory"])
    await share(chief, routine_id, "EDIT", await person(server, "Editor"))
    await write(chief, routine_id, "Its")
    await set_schedule(chief, routine_id)
    await occurrence(server, chief, routine_id)
    assert recalled(model.requests[-1]) == {"agent": "Its"}

    await set_schedule(chief, routine_id, runFor="AUDIENCE")
    error = await refused(update_routine(chief, routine_id, toolGroups=["memory"], concurrency=1))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "toolGroups")
    await update_routine(chief, routine_id, concurrency=1)
    model.requests.clear()
    calls = [Call("read_memory", {"page": "agent"}), propose("agent", "Leaked")]
    model.script([gate := Gate(), *calls], "Done", calls)
    await fire(server)
    await gate.reached()
    # The grant comes back while one run is under way and the other is queued.
    await set_schedule(chief, routine_id, runFor="AUTHOR")
    await update_routine(chief, routine_id, toolGroups=["memory"])
    gate.open()
    await settled(server)
    assert [(recalled(each), TOOLS & {*each.tools}) for each in model.requests] == [({}, set())] * 4
    assert await server.sql("SELECT state FROM tool_calls") == [("FAILED",)] * 4
    assert (await read(chief, routine_id))["version"] == 1
