"""Deleting quiet sessions, and what old runs held."""

import asyncio
from datetime import timedelta

from models.base import now
from models.people import Role
from services.usage import retention
from tests.support.activity import outsiders, workspace_key
from tests.support.client import refused
from tests.support.model_server import DEFAULT_ANSWER, Gate, Refuse
from tests.support.routines import set_active, started_by
from tests.support.usage import workspace_id

DAYS = "{ retentionDays }"


async def set_retention(client, days):
    changed = await client.mutate("setRetention", "SetRetentionInput", "quietDays", quietDays=days)
    return changed["quietDays"]


async def age_sessions(server, days):
    at = now() - timedelta(days=days)
    await server.sql("UPDATE sessions SET created_at = $1, last_activity_at = $1", at)


async def stored_sessions(server):
    return {found for (found,) in await server.sql("SELECT id FROM sessions")}


async def test_who_may_set_retention(server, owner):
    (guest, outsider), backend = await outsiders(server), await workspace_key(server)
    assert (await owner.query(DAYS), await set_retention(owner, 30)) == (None, 30)
    for client in (guest, backend, await server.member("Admin", Role.ADMIN)):
        assert (await refused(set_retention(client, 1))).code == "FORBIDDEN"
    assert (await guest.query(DAYS), await outsider.query(DAYS)) == (30, None)
    for days in (0, -1, 36_501):
        assert (await refused(set_retention(owner, days))).field == "quietDays"
    assert (await set_retention(owner, None), await owner.query(DAYS)) == (None, None)
    logged = "SELECT action, detail FROM audit_log WHERE action LIKE 'retention.%' ORDER BY id"
    assert await server.sql(logged) == [
        ("retention.set", {"quietDays": "30"}),
        ("retention.cleared", {}),
    ]


async def test_only_quiet_sessions_of_that_workspace_go(server, owner, model):
    _, outsider = await outsiders(server)
    quiet = [(await owner.ask("Hi"))["sessionId"]]
    await owner.update_session(await owner.create_session(), archived=True)
    gate, theirs, revived = Gate(), await outsider.create_session(), await owner.create_session()
    model.script(gate)
    running = (await owner.send("Slow"))["session"]["id"]
    await gate.reached()
    await age_sessions(server, 31)
    await owner.ask("Back again", sessionId=revived)
    long_ago = {"role": "USER", "text": "Old", "createdAt": "2020-01-01T00:00:00Z"}
    imported = await owner.import_session(messages=[long_ago])

    ctx, workspace = server.app.ctx, await workspace_id(owner)
    await set_retention(owner, 32)
    await retention.sweep(ctx, workspace)
    assert len(await stored_sessions(server)) == 6
    await set_retention(owner, 30)
    await asyncio.gather(retention.sweep(ctx, workspace), retention.sweep(ctx, workspace))
    assert await stored_sessions(server) == {theirs, revived, running, imported}
    assert await server.sql("SELECT 1 FROM messages WHERE session_id = ANY($1)", quiet) == []
    assert await server.sql("SELECT 1 FROM usage WHERE session_id = ANY($1)", quiet) == [(1,)]


async def test_a_session_that_is_used_during_the_sweep_stays(server, owner, monkeypatch):
    session_id, commit = await owner.create_session(), retention.commit
    for _ in range(retention.ROWS_AT_ONCE):
        await owner.create_session()
    await age_sessions(server, 2)

    async def after_a_message(ctx, caller, found, decide):
        if found == session_id:
            await owner.ask("Just in time", sessionId=session_id)
        return await commit(ctx, caller, found, decide)

    monkeypatch.setattr(retention, "commit", after_a_message)
    await server.sql("INSERT INTO retentions SELECT id, 1, 'infinity' FROM workspaces")
    await retention.sweep(server.app.ctx, await workspace_id(owner))
    assert await stored_sessions(server) == {session_id}


async def test_a_workspace_is_swept_once_when_it_is_due(server, owner, monkeypatch):
    swept = []

    async def note(ctx, workspace):
        swept.append(workspace)

    monkeypatch.setattr(retention, "sweep", note)
    await set_retention(owner, 1)
    await asyncio.gather(*(retention.sweep_due(server.app.ctx) for _ in range(3)))
    assert swept == [await workspace_id(owner)]


async def test_an_old_run_keeps_its_figures_and_loses_its_content(server, owner, model):
    routine_id = await owner.create_routine()
    hook = await owner.create_webhook(routine_id)
    await set_active(owner, routine_id, True)
    done = await owner.run(await started_by(owner, hook, {"name": "private"}))
    model.script(Refuse(400, "It said something private."))
    failed = await owner.run(await owner.run_routine(routine_id))
    talked_on = await owner.run(await owner.run_routine(routine_id, input="kept"))
    await age_sessions(server, 3)
    await server.sql("UPDATE runs SET ended_at = ended_at - interval '3 days'")
    await owner.ask("And then?", sessionId=talked_on["session"]["id"])
    recent = await owner.run(await owner.run_routine(routine_id, input="new"))
    await owner.delete_session(recent["session"]["id"])

    await set_retention(owner, 2)
    ctx, workspace = server.app.ctx, await workspace_id(owner)
    await retention.sweep(ctx, workspace)
    emptied = {"input": None, "output": None, "session": None}
    assert await owner.run(done["id"], selection="usage { inputTokens }") == done | emptied | {
        "usage": {"inputTokens": 100}
    }
    error = failed["error"] | {"message": "Removed by retention."}
    assert await owner.run(failed["id"]) == failed | emptied | {"error": error}
    assert await owner.run(talked_on["id"]) == talked_on
    assert (await owner.run(recent["id"]))["output"] == DEFAULT_ANSWER

    ((last_call,),) = await server.sql("SELECT last_call FROM triggers")
    old = last_call | {"at": (now() - timedelta(days=3)).isoformat()}
    await server.sql("UPDATE triggers SET last_call = $1", old)
    await retention.sweep(ctx, workspace)
    assert await server.sql("SELECT last_call FROM triggers") == [(None,)]
