"""A routine's life cycle, and whose rights its runs use."""

import pytest

from models.people import Role
from tests.support.client import refused
from tests.support.identity import backend_of
from tests.support.model_server import Gate
from tests.support.routines import (
    ERASE,
    SCHEDULE,
    TRIGGER,
    YEARLY,
    call,
    delete_routine,
    fire,
    read_routine,
    runs_of,
    set_active,
    set_schedule,
    started_by,
    update_routine,
    update_trigger,
)

ARMS = f"schedule {{ {SCHEDULE} }} triggers {{ {TRIGGER} }}"


@pytest.fixture
async def admin(server):
    return await server.member("Admin", Role.ADMIN)


async def armed(client, routine_id):
    await set_schedule(client, routine_id, allowOverlap=True)
    return await client.create_webhook(routine_id)


async def arms(client, routine_id, field):
    """One field of the schedule, and of each trigger."""
    found = await read_routine(client, routine_id, ARMS)
    return [each[field] for each in (found["schedule"], *found["triggers"]) if field in each]


async def authors(client, routine_id):
    return [author and author["name"] for author in await arms(client, routine_id, "author")]


async def test_a_new_routine_is_off_and_bare(owner):
    first, second = [await owner.create_routine("  ") for _ in range(2)]
    fields = "name instructions active tokenBudget concurrency toolGroups triggers { id }"
    assert await read_routine(owner, first, fields) == {
        "name": "Untitled routine",
        "instructions": "",
        "active": False,
        "tokenBudget": 2_000_000,
        "concurrency": 10,
        "toolGroups": [],
        "triggers": [],
    }
    agent_id = await owner.create_agent("Untitled routine")
    listed = await owner.query("{ routines { nodes { id } } }")
    assert listed["nodes"] == [{"id": second}, {"id": first}]

    assert await read_routine(owner, agent_id, "id") is None
    for mistaken in (
        lambda: update_routine(owner, agent_id, name="A"),
        lambda: owner.run_routine(agent_id),
        lambda: delete_routine(owner, agent_id),
        lambda: owner.update_agent(first, name="A"),
        lambda: owner.send("Hi", agentId=first),
    ):
        assert (await refused(mistaken())).code == "NOT_FOUND"

    await update_routine(owner, first, tokenBudget=5, expectedVersion=1)
    assert (await refused(update_routine(owner, first, expectedVersion=1))).code == "CONFLICT"
    reset = await update_routine(owner, first, "version tokenBudget", tokenBudget=None)
    assert reset == {"version": 3, "tokenBudget": 2_000_000}
    assert (await refused(owner.create_routine(schedule={"cron": "never"}))).field == "cron"
    assert await owner.query("{ routines { nodes { id } } }") == listed


async def test_active_follows_the_schedule_and_the_triggers(owner):
    bare = await owner.create_routine()
    error = await refused(set_active(owner, bare, True))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "active")
    await set_active(owner, bare, False)

    routine_id = await owner.create_routine(schedule={"cron": YEARLY})

    async def state():
        active = (await read_routine(owner, routine_id, "active"))["active"]
        return active, await arms(owner, routine_id, "enabled")

    hook = await owner.create_webhook(routine_id, enabled=None)
    assert await state() == (False, [False, False])
    await update_trigger(owner, hook["id"], enabled=True)
    await owner.create_webhook(routine_id, enabled=None)
    assert await state() == (True, [False, True, True])
    await set_active(owner, routine_id, True)
    assert await state() == (True, [True] * 3)
    await set_active(owner, routine_id, False)
    assert await state() == (False, [False] * 3)
    assert await arms(owner, routine_id, "nextRunAt") == [None]


async def test_a_deleted_routine_stops_and_comes_back_off(owner, host, model):
    await host.register(owner, "erase", "WRITE")
    routine_id = await owner.create_routine(concurrency=1, toolGroups=["host"])
    hook, gate = await armed(owner, routine_id), Gate()
    model.script([gate, ERASE])
    running, queued = [await owner.run_routine(routine_id) for _ in range(2)]
    session_id = (await owner.run(running, until=["RUNNING"]))["session"]["id"]
    await gate.reached()
    await delete_routine(owner, routine_id)
    gate.open()
    await owner.at_rest(session_id)
    assert (await read_routine(owner, routine_id, "id"), await runs_of(owner, routine_id)) == (
        None,
        [],
    )
    assert (await call(owner, hook))[0] == 404
    assert (await refused(owner.run_routine(routine_id))).code == "NOT_FOUND"

    restored = await owner.mutate(
        "restoreRoutine", "RoutineIdInput", "routine { active }", routineId=routine_id
    )
    assert (restored, (await call(owner, hook))[0]) == ({"routine": {"active": False}}, 409)
    assert [(await owner.run(id))["status"] for id in (running, queued)] == ["FAILED", "CANCELLED"]
    assert host.ran == []
    assert (await owner.run(await owner.run_routine(routine_id)))["status"] == "COMPLETED"


async def test_a_run_acts_for_whoever_armed_or_started_it(server, owner, admin):
    routine_id = await owner.create_routine()
    await set_schedule(admin, routine_id)
    hook = await owner.create_webhook(routine_id)
    await fire(server)
    await started_by(admin, hook)
    await admin.run_routine(routine_id)
    found = await runs_of(owner, routine_id)
    assert [(run["source"], run["actsFor"]["name"]) for run in found] == [
        ("SCHEDULE", "Admin"),
        ("TRIGGER", "Owner"),
        ("MANUAL", "Admin"),
    ]
    opens = [bool((await owner.run(run["id"]))["session"]) for run in found]
    assert opens == [False, True, False]
    assert await arms(owner, routine_id, "webhookUrl") == [hook["webhookUrl"]]
    for other in (admin, await backend_of(owner)):
        assert await arms(other, routine_id, "webhookUrl") == [None]


async def test_nobody_borrows_anothers_rights_by_editing(owner, admin):
    routine_id = await owner.create_routine()
    hook, other = await armed(owner, routine_id), await owner.create_webhook(routine_id)
    await update_routine(admin, routine_id, name="Renamed", description="New", instructions="")
    assert await authors(owner, routine_id) == ["Owner"] * 3

    await update_trigger(admin, other["id"], continuationKey="id")
    assert await authors(owner, routine_id) == ["Owner", "Owner", "Admin"]
    assert [(await call(owner, each))[0] for each in (hook, other)] == [202, 404]

    changes = [{"instructions": "New"}, {"toolGroups": ["host"]}, {"model": "openai:other"}]
    for editor, name, change in zip(
        (admin, owner, admin), ("Admin", "Owner", "Admin"), changes, strict=True
    ):
        await update_routine(editor, routine_id, **change)
        assert await authors(owner, routine_id) == [name] * 3
        assert (await call(owner, hook))[0] == 404

    await set_active(owner, routine_id, False)
    assert await authors(owner, routine_id) == ["Owner"] * 3
    backend = await backend_of(owner)
    await set_active(backend, routine_id, True)
    assert await authors(owner, routine_id) == [None] * 3
    assert await arms(backend, routine_id, "webhookUrl") == [None] * 2


async def test_the_owner_takes_over_from_an_author_who_can_no_longer_edit(server, owner, admin):
    member = await server.member("Member", Role.MEMBER)
    routine_id = await member.create_routine()
    hook = await armed(admin, routine_id)
    await server.sql("UPDATE members SET role = 'MEMBER' WHERE name = 'Admin'")
    assert (await call(owner, hook))[0] == 404
    await fire(server)
    assert await authors(owner, routine_id) == ["Member"] * 2
    (url,) = await arms(member, routine_id, "webhookUrl")
    await started_by(owner, hook := {"webhookUrl": url})

    await server.sql("UPDATE members SET role = 'VIEWER' WHERE name = 'Member'")
    assert (await call(owner, hook))[0] == 404
    await fire(server)
    assert await arms(owner, routine_id, "enabled") == [False] * 2
    assert [run["actsFor"]["name"] for run in await runs_of(owner, routine_id)] == ["Member"] * 2


async def test_a_member_drafts_and_switches_off_but_only_an_admin_arms(server, owner):
    member = await server.member("Member", Role.MEMBER)
    routine_id = await member.create_routine(schedule={"cron": YEARLY})
    hook = await member.create_webhook(routine_id, enabled=None)
    for arming in (
        lambda: set_active(member, routine_id, True),
        lambda: set_schedule(member, routine_id),
        lambda: update_trigger(member, hook["id"], enabled=True),
        lambda: member.create_webhook(routine_id),
        lambda: member.run_routine(routine_id),
        lambda: update_routine(member, routine_id, toolGroups=["host"]),
        lambda: member.create_routine(toolGroups=["host"]),
    ):
        assert (await refused(arming())).code == "FORBIDDEN"
    await set_active(owner, routine_id, True)
    await update_routine(member, routine_id, instructions="Mine")
    (url,) = await arms(member, routine_id, "webhookUrl")
    rotated = await member.mutate(
        "rotateWebhook", "TriggerIdInput", "trigger { webhookUrl }", triggerId=hook["id"]
    )
    assert [(await call(owner, each))[0] for each in ({"webhookUrl": url}, rotated["trigger"])] == [
        404,
        202,
    ]
    await set_active(member, routine_id, False)
    assert await arms(owner, routine_id, "enabled") == [False] * 2
