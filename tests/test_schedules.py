import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from models.base import now
from services import schedules
from services.runs import queueing
from tests.support.client import refused
from tests.support.model_server import Gate
from tests.support.routines import (
    ASK,
    YEARLY,
    cancel_run,
    fire,
    make_due,
    runs_of,
    set_active,
    set_schedule,
    update_routine,
)


@pytest.fixture
async def routine_id(owner):
    return await owner.create_routine(instructions="Old")


@pytest.fixture
def tick_at(server, monkeypatch):
    """Moves the schedules' clock, and fires what is then due."""

    async def tick(instant):
        monkeypatch.setattr(schedules, "now", lambda: instant)
        while await server.sql("SELECT 1 FROM triggers WHERE next_run_at <= $1", instant):
            await schedules.fire_due(server.app.ctx)

    return tick


def outcomes(runs):
    return [run["error"]["code"] if run["status"] == "SKIPPED" else "ran" for run in runs]


async def test_a_change_keeps_what_it_does_not_name(owner, routine_id):
    new = await set_schedule(
        owner, routine_id, " 0  9 * * mon ", None, timezone="asia/tokyo", allowOverlap=True
    )
    assert new == {
        "cron": "0 9 * * mon",
        "timezone": "Asia/Tokyo",
        "enabled": False,
        "continueConversation": False,
        "allowOverlap": True,
        "nextRunAt": None,
        "author": {"name": "Owner"},
    }
    await set_schedule(owner, routine_id, "@daily", continueConversation=True)
    changed = await set_schedule(owner, routine_id, YEARLY, None)
    assert changed["enabled"] and changed["continueConversation"] and changed["allowOverlap"]
    assert datetime.fromisoformat(changed["nextRunAt"]) == datetime(
        now().year + 1, 1, 1, tzinfo=UTC
    )
    assert (await refused(set_schedule(owner, routine_id, "0 0 31 4 *"))).field == "cron"
    assert await set_schedule(owner, routine_id, None) is None


async def test_two_servers_fire_an_occurrence_once(start, redis):
    servers = [await start(redis_url=redis.url) for _ in range(2)]
    owner = servers[0].owner
    routine_ids = [await owner.create_routine() for _ in range(5)]
    for routine_id in routine_ids:
        await set_schedule(owner, routine_id)
    await make_due(servers[0], due := now())
    await asyncio.gather(*(schedules.fire_due(server.app.ctx) for server in servers * 3))
    await fire(servers[1], due)  # as a server would whose clock is behind
    for routine_id in routine_ids:
        (run,) = await runs_of(owner, routine_id)
        assert (run["source"], run["input"]) == ("SCHEDULE", {"scheduledFor": due.isoformat()})
        assert (await owner.run(run["id"]))["status"] == "COMPLETED"


async def test_an_edit_just_before_it_is_due_gives_one_run_of_the_new_version(
    server, owner, model, routine_id
):
    await set_schedule(owner, routine_id)
    await update_routine(owner, routine_id, instructions="New")
    await fire(server)
    (run,) = await runs_of(owner, routine_id)
    await owner.run(run["id"])
    assert run["version"] == 2
    assert [request.messages[0] for request in model.requests] == [("system", "New")]


async def test_no_second_copy_runs_unless_overlap_is_allowed(server, owner, model, routine_id):
    gate = Gate()
    model.script([gate, ASK])
    await set_schedule(owner, routine_id)
    await fire(server)
    await gate.reached()
    await fire(server)
    gate.open()
    first, skipped = await runs_of(owner, routine_id)
    assert (skipped["session"], await cancel_run(owner, skipped["id"])) == (None, "SKIPPED")
    await owner.run(first["id"], until=["WAITING"])
    await fire(server)
    await set_schedule(owner, routine_id, allowOverlap=True)
    await fire(server)
    found = await runs_of(owner, routine_id)
    assert outcomes(found) == ["ran", *["PREVIOUS_RUN_UNFINISHED"] * 2, "ran"]
    assert (await owner.run(found[-1]["id"]))["status"] == "COMPLETED"


async def test_a_daily_time_fires_once_on_both_days_that_the_clocks_change(
    server, owner, routine_id, tick_at
):
    await set_schedule(owner, routine_id, "30 2 * * *", timezone="Europe/Berlin", allowOverlap=True)
    for eve in map(datetime.fromisoformat, ("2097-03-30T01:30Z", "2097-10-26T00:30Z")):
        await make_due(server, eve)
        for half_hours in range(60):
            await tick_at(eve + timedelta(minutes=30 * half_hours))
    fired = [run["input"]["scheduledFor"][5:16] for run in await runs_of(owner, routine_id)]
    assert fired == ["03-30T01:30", "03-31T01:00", "10-26T00:30", "10-27T00:30"]


async def test_after_an_outage_only_the_latest_occurrence_runs(server, owner, routine_id, tick_at):
    await set_schedule(owner, routine_id, "@hourly")
    await make_due(server, first := datetime(2097, 1, 1, tzinfo=UTC))
    await tick_at(first + timedelta(days=1, minutes=20))
    found = await runs_of(owner, routine_id)
    assert outcomes(found) == ["OCCURRENCES_MISSED", "ran"]
    assert found[1]["input"] == {"scheduledFor": "2097-01-02T00:00:00+00:00"}
    assert await server.sql("SELECT next_run_at FROM triggers") == [(first + timedelta(hours=25),)]


async def test_occurrences_that_were_missed_while_off_never_fire(server, owner, routine_id):
    await set_schedule(owner, routine_id)
    await set_active(owner, routine_id, False)
    await fire(server, now() - timedelta(days=800))
    await set_active(owner, routine_id, True)
    await schedules.fire_due(server.app.ctx)
    assert await runs_of(owner, routine_id) == []


async def test_an_occurrence_that_cannot_run_says_why(server, owner, monkeypatch):
    agent_id = await owner.create_agent()
    assert (await set_schedule(owner, agent_id, enabled=None, allowOverlap=True))["enabled"]
    await fire(server)
    monkeypatch.setattr(queueing, "MAX_QUEUED_RUNS", 0)
    await fire(server)
    await owner.update_agent(agent_id, status="INACTIVE")
    await fire(server)
    assert outcomes(await runs_of(owner, agent_id)) == ["ran", "QUEUE_FULL", "AGENT_NOT_ACTIVE"]
