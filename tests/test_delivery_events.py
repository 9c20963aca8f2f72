"""Which events outgoing webhooks tell of, and what they hold."""

import json
import re
from datetime import datetime
from pathlib import Path

import asyncpg
import pytest
from graphql import parse, validate

from app import build_schema
from tests.support.endpoints import create, logged, newest
from tests.support.model_server import Call, Gate, Refuse, Tokens
from tests.test_access import ids_of_viewer

EVERYTHING = ["RUN_ENDED", "TURN_ENDED", "APPROVAL_REQUESTED"]
MANUAL = (Path(__file__).parents[1] / "docs" / "webhooks.md").read_text()

pytestmark = pytest.mark.usefixtures("quick_deliveries")


async def test_an_ended_turn_is_posted_signed_and_without_its_content(owner, receiver, model):
    await owner.ask("Before there is an endpoint")
    endpoint, guest = await create(owner, receiver.url), await owner.guest("user-7")
    member_id, workspace_id = await ids_of_viewer(guest)
    model.script(["A private answer", Tokens(100, 20, cached=30, reasoning=5)])
    usage = "usage { inputTokens outputTokens cachedTokens reasoningTokens costUsd estimated }"
    turn = await guest.ask("A private question", turn=f"{usage} endedAt")
    (request,) = await receiver.received(1)
    body = request.verified(endpoint["signingSecret"])
    assert body == {
        "type": "turn.ended",
        "timestamp": body["timestamp"],
        "workspaceId": workspace_id,
        "data": {
            "turnId": turn["id"],
            "sessionId": turn["sessionId"],
            "sessionKind": "CHAT",
            "definitionId": None,
            "outcome": "COMPLETED",
            "errorCode": None,
            "usage": turn["usage"],
            "person": {"id": member_id, "externalId": "user-7"},
        },
    }
    assert datetime.fromisoformat(body["timestamp"]) == datetime.fromisoformat(turn["endedAt"])
    assert request.headers["content-type"] == "application/json"
    expected = {"id": request.id, "payload": body, "event": "TURN_ENDED", "attempts": 1}
    expected |= {"endpointId": endpoint["id"], "httpStatus": 204, "nextAttemptAt": None}
    await newest(owner, endpoint, status="DELIVERED", error=None, **expected)

    model.script([Refuse(400, "A private question is not allowed")])
    failed = await guest.ask("A private question")
    request = (await receiver.received(2))[1]
    data = request.verified(endpoint["signingSecret"])["data"]
    assert (data["outcome"], data["errorCode"]) == ("FAILED", failed["error"]["code"])
    assert b"private" not in request.body
    await owner.import_session("Old question", "Old answer")
    assert len(await logged(owner, endpoint)) == 2


async def test_each_way_for_a_run_to_end_is_one_event(server, owner, receiver, model):
    endpoint = await create(owner, receiver.url, ["RUN_ENDED"])
    routine_id = await owner.create_routine(concurrency=1)
    model.script(["Private"], [Refuse(400)], [gate := Gate()])
    ended = [await owner.run(await owner.run_routine(routine_id, input="Private")) for _ in "ab"]
    running = await owner.run_routine(routine_id)
    await gate.reached()
    queued = await owner.run_routine(routine_id)
    for run_id in (queued, queued, running):
        await owner.mutate("cancelRun", "RunIdInput", "run { id }", runId=run_id)
    ended += [await owner.run(run_id) for run_id in (queued, running)]
    schedule = {"definitionId": routine_id, "schedule": {"cron": "0 0 1 1 *"}, "enabled": True}
    await owner.mutate("setSchedule", "SetScheduleInput", "__typename", **schedule)
    await server.sql("UPDATE triggers SET next_run_at = next_run_at - interval '3 years'")

    requests = await receiver.received(6)
    events = [request.verified(endpoint["signingSecret"]) for request in requests]
    assert {event["type"] for event in events} == {"run.ended"}
    by_run = {event["data"]["runId"]: event["data"] for event in events}
    for run in ended:
        data = by_run.pop(run["id"])
        assert (data["status"], data["definitionId"]) == (run["status"], routine_id)
        assert data["errorCode"] == (run["error"] and run["error"]["code"])
        assert data["sessionId"] == (run["session"] and run["session"]["id"])
    assert [run["status"] for run in ended] == ["COMPLETED", "FAILED", "CANCELLED", "CANCELLED"]
    assert {(data["source"], data["status"], data["errorCode"]) for data in by_run.values()} == {
        ("SCHEDULE", "SKIPPED", "OCCURRENCES_MISSED"),
        ("SCHEDULE", "COMPLETED", None),
    }
    assert [request for request in requests if b"Private" in request.body] == []
    await server.sql("UPDATE runs SET steps = steps + 1")
    assert len(await logged(owner, endpoint)) == 6


async def test_an_endpoint_gets_only_the_events_that_it_wants(owner, receiver, host, model):
    approvals = await create(owner, receiver.url, ["APPROVAL_REQUESTED"])
    everything = await create(owner, receiver.url, EVERYTHING)
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.script([Call("erase", {"what": "private"})])
    agent_id = await owner.create_agent()
    turn = await owner.ask("Erase", agentId=agent_id)
    session = await owner.session(turn["sessionId"], "openApprovals { id expiresAt }")
    await owner.stop(turn["sessionId"])
    ((approval,), (delivery,)) = session["openApprovals"], await logged(owner, approvals)
    data = delivery["payload"]["data"]
    assert delivery["payload"]["type"] == "approval.requested"
    expiry = data.pop("expiresAt")
    assert datetime.fromisoformat(expiry) == datetime.fromisoformat(approval["expiresAt"])
    assert data == {
        "approvalId": approval["id"],
        "turnId": turn["id"],
        "sessionId": turn["sessionId"],
        "runId": None,
        "definitionId": agent_id,
        "person": {"id": (await ids_of_viewer(owner))[0], "externalId": None},
    }
    told = [node["payload"]["data"].get("outcome", "") for node in await logged(owner, everything)]
    assert sorted(told) == ["", "CANCELLED", "PARKED"]


async def test_a_change_that_is_rolled_back_leaves_no_event(server, owner, receiver):
    await owner.ask("Hi")
    endpoint = await create(owner, receiver.url)
    with pytest.raises(asyncpg.DivisionByZeroError):
        async with server.db.transaction() as tx:
            await tx.runner.execute("UPDATE turns SET outcome = 'CANCELLED'")
            assert await tx.runner.fetchval("SELECT count(*) FROM deliveries") == 1
            await tx.runner.execute("SELECT 1 / 0")
    assert await logged(owner, endpoint) == []


async def test_the_manual_fits_the_schema_and_the_payload(owner, receiver):
    schema = build_schema()._schema
    operations = re.findall(r"```graphql\n(.*?)```", MANUAL, re.DOTALL)
    assert [validate(schema, parse(text)) for text in operations] == [[]] * 4
    made = await owner.query(operations[0], url=receiver.url)
    await owner.run_routine(await owner.create_routine())
    sent = (await receiver.received(1))[0].verified(made["endpoint"]["signingSecret"])
    shown = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])

    def shape(value):
        return {key: shape(item) for key, item in value.items()} if isinstance(value, dict) else ...

    assert shape(sent) == shape(shown)
