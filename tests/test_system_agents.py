"""Agents and routines that the operator's file declares."""

import asyncio
from dataclasses import replace

import pytest

from infra.errors import StartupError
from models.people import Role
from services import system_agents, workspaces
from services.system_agents import load_system_agents, system_webhooks
from services.system_storing import key_of
from services.webhooks import address_of
from tests.support.client import eventually, refused
from tests.support.model_server import Call
from tests.support.records import DEAL, change, create_record, create_type
from tests.support.routines import (
    YEARLY,
    call,
    delete_routine,
    read_routine,
    set_active,
    set_schedule,
    started_by,
    update_routine,
    update_trigger,
)
from tests.support.servers import SECRET_KEY
from tests.test_cli import antiphon  # noqa: F401

GUIDE = '[[agents]]\nkey = "guide"\nname = "Guide"\n'
CLERK = '[[agents]]\nkey = "clerk"\nname = "Clerk"\ntool_groups = []\n'
TRIAGE = f"""
[[routines]]
key = "triage"
name = "Triage"
schedule = {{ cron = "{YEARLY}" }}
[[routines.triggers]]
key = "desk"
type = "WEBHOOK"
filter.rules = [{{ attribute = "state", operator = "EQUALS", value = "new" }}]
"""
BARE = '[[routines]]\nkey = "r"\nname = "R"\n'
HOOK = '[[routines.triggers]]\nkey = "t"\ntype = "WEBHOOK"\n'
ON_DEALS = (
    HOOK.replace("WEBHOOK", "RECORD_CREATED")
    + """settings.objectType = "deal"
filter.rules = [{ attribute = "due", operator = "LESS_THAN", value = 2030-01-01 }]
"""
)
FAULTS = [
    ("[[agent]]", "agent"),
    (CLERK + 'instruction = "x"', "agents.1.instruction"),
    (CLERK + CLERK, "agents.2.key"),
    (CLERK + CLERK.replace("clerk", "other"), "agents.2.name"),
    (CLERK.replace("Clerk", "taken"), "agents.1.name"),
    (CLERK + 'model = "nobody:x"', "agents.1.model"),
    (CLERK + 'critic.criteria = "x"', "agents.1.critic"),
    (CLERK + BARE + 'tool_groups = ["magic"]', "routines.1.tool_groups"),
    (BARE + 'critic = {criteria = "x", modle = "y"}', "routines.1.critic.modle"),
    (BARE + 'schedule.cron = "61 * * * *"', "routines.1.schedule.cron"),
    (BARE + HOOK + HOOK, "routines.1.triggers.2.key"),
    (BARE + HOOK + "settings.x = 1", "routines.1.triggers.1.settings"),
    (
        BARE + HOOK + 'filter.rules = [{attribute = "a", operator = "IN"}]',
        "routines.1.triggers.1.filter.rules.1.value",
    ),
]


async def load(server, path, text):
    """As the start of a server with this file does."""
    path.write_text(text)
    ctx = server.app.ctx
    await load_system_agents(
        replace(ctx, settings=ctx.settings.model_copy(update={"agents_file": path}))
    )


async def agents_of(client):
    found = await client.query("{ agents { nodes { id name version toolGroups isSystem } } }")
    return {agent.pop("name"): agent for agent in found["nodes"]}


async def hook_of(server):
    ((routine, hook),) = await system_webhooks(server.db)
    assert (routine.system_key, key_of(hook)) == ("triage", "desk")
    address = address_of(server.app.ctx.keyring, server.app.ctx.public_url, hook)
    return {"id": hook.id, "routine": routine.id, "webhookUrl": address}


async def test_the_file_alone_changes_them(start, model, tmp_path):
    (path := tmp_path / "agents.toml").write_text(GUIDE + CLERK + TRIAGE)
    server = await start(agents_file=path)
    owner, hook = server.owner, await hook_of(server)
    first, routine_id = await agents_of(owner), hook["routine"]
    guide = first["Guide"]
    assert (guide["version"], guide["toolGroups"], guide["isSystem"]) == (1, ["memory"], True)
    shown = "active canEdit canShare toolGroups triggers { webhookUrl }"
    assert await read_routine(owner, routine_id, shown) == {
        "active": True,
        "canEdit": False,
        "canShare": False,
        "toolGroups": [],
        "triggers": [{"webhookUrl": None}],
    }
    private = {"definitionId": guide["id"], "visibility": "PRIVATE"}
    for request in (
        owner.update_agent(guide["id"], name="Mine"),
        owner.mutate("deleteAgent", "AgentIdInput", "deletedId", agentId=guide["id"]),
        owner.mutate("setVisibility", "SetVisibilityInput", "__typename", **private),
        owner.mutate("applySetup", "ApplySetupInput", "__typename", definitionId=routine_id),
        owner.mutate("rotateWebhook", "TriggerIdInput", "__typename", triggerId=hook["id"]),
        owner.create_webhook(guide["id"]),
        update_routine(owner, routine_id, name="Mine"),
        update_trigger(owner, hook["id"], enabled=False),
        set_active(owner, routine_id, False),
        set_schedule(owner, routine_id, None),
        delete_routine(owner, routine_id),
    ):
        assert (await refused(request)).code == "IMMUTABLE"

    # Admins, and no others, look after its runs, memory and variables. Its address stays.
    await create_type(owner)
    model.script([Call("delete_record", {"recordId": await create_record(owner, {"name": "A"})})])
    run = await owner.run(await started_by(owner, hook, {"state": "new"}), ["WAITING"])
    member = await server.member("Member", Role.MEMBER)
    assert (await member.run(run["id"], ["WAITING"]))["session"] is None
    await owner.decide(*await owner.approvals(run["session"]["id"]))
    assert (await owner.run(run["id"]))["status"] == "COMPLETED"
    page = {"subjectId": routine_id, "text": "Be brief.", "expectedVersion": 0}
    variable = {"scope": "DEFINITION", "definitionId": routine_id, "key": "TOKEN", "value": "1234"}
    for field, input in (("updateMemoryPage", page), ("setVariable", variable)):
        assert (await refused(change(member, field, "__typename", **input))).code == "FORBIDDEN"
        await change(owner, field, "__typename", **input)
    assert await started_by(owner, hook, {"state": "old"}) is None

    # Neither the same file, nor none, changes anything.
    await load(server, path, GUIDE + CLERK + TRIAGE)
    await load_system_agents(replace(server.app.ctx, settings=type(server.app.ctx.settings)()))
    assert await agents_of(owner) == first

    # Several servers apply a change once, though its agents swap names.
    swapped = GUIDE.replace("Guide", "Clerk") + CLERK.replace("Clerk", "Guide")
    changed = swapped + TRIAGE.replace('"new"', '"old"')
    await asyncio.gather(*(load(server, path, changed) for _ in range(3)))
    assert (await agents_of(owner))["Clerk"] == guide | {"version": 2}
    assert await started_by(owner, hook, {"state": "new"}) is None

    await load(server, path, TRIAGE + "rotation = 2")
    assert await agents_of(owner) == {}
    assert (await call(owner, hook))[0] == 404
    assert (await call(owner, await hook_of(server)))[0] == 202
    await load(server, path, GUIDE)
    assert await agents_of(owner) == {"Guide": guide | {"version": 3}}
    assert await read_routine(owner, routine_id, "id") is None


async def test_a_wrong_file_names_its_fault_and_a_right_one_reaches_new_workspaces(
    server, owner, tmp_path, monkeypatch
):
    path = tmp_path / "agents.toml"
    monkeypatch.setattr(system_agents, "NEW_WORKSPACE_SECONDS", 3600)
    await owner.create_agent("Taken")
    await load(server, path, TRIAGE)
    before = await server.sql("SELECT id, version, deleted_at FROM definitions ORDER BY id")
    for text, place in FAULTS:
        with pytest.raises(StartupError, match=f"is not valid at `{place}`: "):
            await load(server, path, text)
    assert await server.sql("SELECT id, version, deleted_at FROM definitions ORDER BY id") == before

    # A trigger waits for its object type, and no member's change to that blocks a start.
    async def enabled_after_a_start():
        await load(server, path, BARE + ON_DEALS)
        return await server.sql("SELECT type FROM triggers WHERE enabled")

    assert await enabled_after_a_start() == []
    await create_type(owner)
    assert await enabled_after_a_start() == [("RECORD_CREATED",)]
    await change(owner, "updateObjectType", "__typename", type="deal", attributes=DEAL[:1])
    assert await enabled_after_a_start() == []

    monkeypatch.setattr(system_agents, "NEW_WORKSPACE_SECONDS", 0.01)
    ((home,),) = await server.sql("SELECT id FROM workspaces")
    await load(server, path, f'{BARE}{ON_DEALS}{CLERK}{GUIDE}workspaces = ["{home}"]')
    await change(owner, "updateObjectType", "__typename", type="deal", attributes=DEAL)
    await eventually(lambda: server.sql("SELECT type FROM triggers WHERE enabled"))
    newcomer = owner.using(key=(await workspaces.create_workspace(server.db, "New", "Owner"))[1])
    assert list(await eventually(lambda: agents_of(newcomer))) == ["Clerk"]
    assert set(await agents_of(owner)) == {"Clerk", "Guide", "Taken"}


async def test_the_command_prints_addresses_that_work(start, database_url, tmp_path, antiphon):  # noqa: F811
    (path := tmp_path / "agents.toml").write_text(TRIAGE)
    owner = (await start(agents_file=path)).owner
    await owner.create_webhook(await owner.create_routine("A member's own"))
    same = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_PUBLIC_URL": f"{owner.url}/"}
    done = await antiphon("webhooks", ANTIPHON_SECRET_KEY=SECRET_KEY, **same)
    _, (_, routine, trigger, address) = map(str.split, done.out.splitlines())
    assert (done.status, routine, trigger) == (0, "triage", "desk")
    run = await owner.run(await started_by(owner, {"webhookUrl": address}, {"state": "new"}))
    assert run["status"] == "COMPLETED"

    wrong = await antiphon("webhooks", ANTIPHON_SECRET_KEY="another-servers-secret", **same)
    assert "ANTIPHON_SECRET_KEY" in wrong.refusal()
