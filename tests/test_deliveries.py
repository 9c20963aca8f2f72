"""Outgoing webhooks. Every request goes to a receiver or a closed port of the test's own."""

import asyncio
from datetime import datetime, timedelta

import asyncpg
import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from models.base import now
from models.people import Role
from services.deliveries import jobs, log, sending
from tests.support.client import eventually, refused
from tests.support.commands import closed_port
from tests.support.identity import backend_of, outcome
from tests.support.model_server import Call, Gate, Refuse, Tokens
from tests.support.receiver import Receiver
from tests.test_access import ids_of_viewer, outsider  # noqa: F401

EVERYTHING = ["RUN_ENDED", "TURN_ENDED", "APPROVAL_REQUESTED"]
ENDPOINT = "id url events enabled goneAt overlapEndsAt signingSecret createdAt"
DELIVERY = """id endpointId event payload status attempts lastAttemptAt httpStatus error
  nextAttemptAt createdAt"""
LOG = f"""query($id: ID!, $status: WebhookDeliveryStatus, $first: Int, $after: String) {{
  webhookDeliveries(endpointId: $id, status: $status, first: $first, after: $after) {{
    nodes {{ {DELIVERY} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
NODE = "query($id: ID!) { node(id: $id) { __typename } }"
MAKE_DUE = "UPDATE deliveries SET next_attempt_at = now() WHERE status = 'PENDING'"


@pytest.fixture(autouse=True)
def _look_often(monkeypatch):
    monkeypatch.setattr(jobs, "LOOK_SECONDS", 0.02)


@pytest.fixture
async def receiver():
    async with Receiver() as made:
        yield made


async def change(client, field, **input):
    input_type = f"{field[0].upper()}{field[1:]}Input"
    return (await client.mutate(field, input_type, f"endpoint {{ {ENDPOINT} }}", **input))[
        "endpoint"
    ]


def create(client, url, events=("TURN_ENDED",)):
    return change(client, "createWebhookEndpoint", url=url, events=events)


def update(client, endpoint, **input):
    return change(client, "updateWebhookEndpoint", endpointId=endpoint["id"], **input)


def rotate(client, endpoint, **input):
    return change(client, "rotateWebhookEndpointSecret", endpointId=endpoint["id"], **input)


def delete(client, endpoint):
    return client.mutate(
        "deleteWebhookEndpoint", "WebhookEndpointIdInput", "deletedId", endpointId=endpoint["id"]
    )


def resend(client, delivery_id):
    return client.mutate(
        "resendWebhookDelivery",
        "WebhookDeliveryIdInput",
        "delivery { status }",
        deliveryId=delivery_id,
    )


def listed(client):
    return client.query(f"{{ webhookEndpoints {{ {ENDPOINT} }} }}")


async def logged(client, endpoint, **arguments):
    return (await client.query(LOG, id=endpoint["id"], **arguments))["nodes"]


async def newest(client, endpoint, **expected):
    """The endpoint's newest delivery, once it has the expected fields."""

    async def matching():
        nodes = await logged(client, endpoint, first=1)
        return nodes and nodes[0] | expected == nodes[0] and nodes[0]

    return await eventually(matching)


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


async def test_retries_keep_the_id_back_off_and_end_after_about_a_day(
    server, owner, receiver, monkeypatch
):
    endpoint = await create(owner, receiver.url)
    statuses = [500, 301, 302, 307, 308, 400, 404, 429, 503]
    receiver.answers += statuses
    seconds = iter(range(-100, 0, 2))
    started = now()
    monkeypatch.setattr(sending, "now", lambda: started + timedelta(seconds=next(seconds)))
    monkeypatch.setattr(sending, "RETRY_SECONDS", (50, *sending.RETRY_SECONDS[1:]))
    await owner.ask("Hi")
    waits = []
    for attempts, status in enumerate(statuses[:-1], 1):
        delivery = await newest(owner, endpoint, attempts=attempts, httpStatus=status)
        assert delivery["status"] == "PENDING"
        last, due = (datetime.fromisoformat(delivery[f"{n}AttemptAt"]) for n in ("last", "next"))
        waits.append(due - last)
        await server.sql(MAKE_DUE)
    await newest(owner, endpoint, status="FAILED", attempts=9, httpStatus=503, nextAttemptAt=None)
    assert waits[1:-1] == sorted(waits[1:-1])
    assert timedelta(hours=21) < sum(waits, timedelta()) < timedelta(hours=27)

    receiver.answers.append(500)
    assert await resend(owner, delivery["id"]) == {"delivery": {"status": "PENDING"}}
    await newest(owner, endpoint, status="PENDING", attempts=10, httpStatus=500)
    await server.sql(MAKE_DUE)
    await newest(owner, endpoint, status="DELIVERED", attempts=11)
    requests = receiver.requests
    assert {(r.id, r.path, r.body) for r in requests} == {
        (delivery["id"], "/events", requests[0].body)
    }
    assert len({request.headers["webhook-timestamp"] for request in requests}) == 11
    assert [r.verified(endpoint["signingSecret"]) for r in requests] == [delivery["payload"]] * 11


async def test_410_disables_the_endpoint_until_an_admin_enables_it(server, owner, receiver):
    endpoint = await create(owner, receiver.url)
    first = receiver.hold(500)
    await owner.ask("Waits")
    await first.reached()
    receiver.answers.append(410)
    await owner.ask("Gone")
    gone = await newest(owner, endpoint, status="FAILED", httpStatus=410)
    first.open()
    await eventually(lambda: server.sql("SELECT FROM deliveries WHERE http_status = 500"))
    (disabled,) = await listed(owner)
    assert (disabled["enabled"], bool(disabled["goneAt"])) == (False, True)
    assert (await refused(resend(owner, gone["id"]))).code == "INVALID_STATE"

    await server.sql(MAKE_DUE)
    await owner.ask("Not recorded")
    assert await server.db.all(sending._CLAIM, wanted=endpoint["id"]) == []
    assert await update(owner, endpoint, enabled=True) == endpoint
    await eventually(lambda: logged(owner, endpoint, status="DELIVERED"))
    assert [node["status"] for node in await logged(owner, endpoint)] == ["FAILED", "DELIVERED"]


async def test_a_late_answer_undoes_neither_a_new_address_nor_a_resend(owner, receiver):
    endpoint, gate = await create(owner, receiver.url), receiver.hold(410)
    await owner.ask("Hi")
    await gate.reached()
    moved = await update(owner, endpoint, url=f"{receiver.url}/new")
    gate.open()
    await newest(owner, endpoint, status="DELIVERED", attempts=2)
    assert (await listed(owner), receiver.requests[1].path) == ([moved], "/events/new")

    gate = receiver.hold(410)
    await owner.ask("Hi")
    await gate.reached()
    await resend(owner, receiver.requests[2].id)
    delivered = await newest(owner, endpoint, status="DELIVERED", id=receiver.requests[2].id)
    gate.open()

    async def senders_are_done():
        return not [task for task in asyncio.all_tasks() if "_drain" in repr(task.get_coro())]

    await eventually(senders_are_done)
    assert await newest(owner, endpoint) == delivered


async def test_earlier_secrets_sign_too_until_the_overlap_ends(server, owner, receiver):
    endpoint = await create(owner, receiver.url)
    secrets = [endpoint["signingSecret"]]

    async def accepted_after(*overlaps):
        for overlap in overlaps:
            secrets.append((await rotate(owner, endpoint, **overlap))["signingSecret"])
        count = len(receiver.requests) + 1
        await owner.ask("Hi")
        request, accepted = (await receiver.received(count))[-1], []
        for version, secret in enumerate(secrets):
            try:
                request.verified(secret)
            except WebhookVerificationError:
                continue
            accepted.append(version)
        return accepted, bool((await listed(owner))[0]["overlapEndsAt"])

    assert await accepted_after({}) == ([0, 1], True)
    assert await accepted_after({}) == ([0, 1, 2], True)
    await server.sql("UPDATE endpoints SET overlap_ends_at = now() - interval '1 second'")
    assert await accepted_after() == ([2], False)
    assert await accepted_after({}) == ([2, 3], True)
    assert await accepted_after({}, {}, {}, {}) == ([3, 4, 5, 6, 7], True)
    assert await accepted_after({"overlapSeconds": 0}) == ([8], False)


async def test_a_slow_endpoint_holds_up_no_other_and_no_run(owner, receiver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 600)
    count = sending.AT_ONCE + 4
    async with Receiver() as slow:
        gate = slow.hold(times=count)
        stuck = await create(owner, slow.url, ["RUN_ENDED"])
        await create(owner, receiver.url, ["RUN_ENDED"])
        routine_id = await owner.create_routine()
        for _ in range(count - 1):
            await owner.run_routine(routine_id)
        await slow.received(sending.AT_ONCE)
        await owner.run_routine(routine_id)
        await receiver.received(count)
        attempts = sorted(node["attempts"] for node in await logged(owner, stuck))
        assert attempts == [0] * 4 + [1] * sending.AT_ONCE
        gate.open()
        assert len({request.id for request in await slow.received(count)}) == count


async def test_a_request_without_an_answer_is_logged_with_the_reason(owner, receiver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.05)
    receiver.hold(times=9)
    silent = await create(owner, receiver.url)
    await owner.ask("Hi")
    error = "There was no answer within 0.05 seconds."
    await newest(owner, silent, status="PENDING", httpStatus=None, error=error)
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 15)
    with closed_port() as port:
        closed = await create(owner, f"http://127.0.0.1:{port}/")
        await owner.ask("Hi")
        error = "The request failed (ConnectionRefusedError)."
        await newest(owner, closed, status="PENDING", httpStatus=None, error=error)
        await delete(owner, closed)


async def test_a_private_address_is_refused_when_given_and_when_called(start, receiver):
    server = await start(outbound_allow=[])
    error = await refused(create(server.owner, receiver.url))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "url")
    assert "ANTIPHON_OUTBOUND_ALLOW" in error.message

    endpoint = {"id": "whe_once_allowed"}
    await server.sql(
        "INSERT INTO endpoints SELECT $1, id, $2, '{TURN_ENDED}', true, NULL, 0, 0, NULL, now() "
        "FROM workspaces",
        endpoint["id"],
        receiver.url,
    )
    assert (await refused(update(server.owner, endpoint, url=receiver.url))).field == "url"
    await rotate(server.owner, endpoint)
    await server.owner.ask("Hi")
    await eventually(lambda: server.sql("SELECT FROM deliveries WHERE error IS NOT NULL"))
    assert "ANTIPHON_OUTBOUND_ALLOW" in (await newest(server.owner, endpoint))["error"]
    assert receiver.requests == []


async def test_endpoints_are_checked_changed_limited_and_deleted(server, owner, receiver):
    endpoint = await create(owner, f" {receiver.url} ", ["TURN_ENDED", "RUN_ENDED", "TURN_ENDED"])
    assert (endpoint["url"], endpoint["events"]) == (receiver.url, ["RUN_ENDED", "TURN_ENDED"])
    with_password = receiver.url.replace("//", "//user:password@")
    bad_urls = ("", "events", "http://", "http://[", receiver.url.replace("http", "ftp"))
    for field, request in [
        *(("url", create(owner, url)) for url in (*bad_urls, with_password)),
        ("events", create(owner, receiver.url, [])),
        ("events", update(owner, endpoint, events=[])),
        ("overlapSeconds", rotate(owner, endpoint, overlapSeconds=-1)),
        ("overlapSeconds", rotate(owner, endpoint, overlapSeconds=604_801)),
        ("after", logged(owner, endpoint, after="nonsense")),
        ("first", logged(owner, endpoint, first=0)),
    ]:
        error = await refused(request)
        assert (error.code, error.field) == ("VALIDATION_FAILED", field)
    assert await update(owner, endpoint, url=None, events=None, enabled=None) == endpoint
    await owner.ask("Hi")
    changes = {"events": ["RUN_ENDED"], "enabled": False}
    assert await update(owner, endpoint, **changes) == endpoint | changes

    more = [outcome(create(owner, receiver.url)) for _ in range(11)]
    assert sorted(await asyncio.gather(*more)) == ["LIMIT_EXCEEDED"] * 2 + ["ok"] * 9
    assert await delete(owner, endpoint) == {"deletedId": endpoint["id"]}
    assert len({each["signingSecret"] for each in await listed(owner)}) == 9
    assert await server.sql("SELECT FROM deliveries") == []
    assert (await refused(delete(owner, endpoint))).code == "NOT_FOUND"


async def test_only_the_workspaces_managers_see_or_change_anything(
    server,
    owner,
    outsider,  # noqa: F811
    receiver,
):
    backend = await backend_of(owner)
    endpoint = await create(backend, receiver.url)
    await outsider.ask("In another workspace")
    await owner.ask("Hi")
    (delivery,) = await logged(backend, endpoint)
    members = [await server.member(role.value, role) for role in (Role.VIEWER, Role.MEMBER)]
    for other in (outsider, await owner.guest(), *members):
        for request in (
            update(other, endpoint, enabled=False),
            rotate(other, endpoint),
            delete(other, endpoint),
            logged(other, endpoint),
            resend(other, delivery["id"]),
        ):
            assert await outcome(request) == "NOT_FOUND"
        assert [await other.query(NODE, id=it["id"]) for it in (endpoint, delivery)] == [None] * 2
        if other is not outsider:
            for request in (listed(other), create(other, receiver.url)):
                assert await outcome(request) == "FORBIDDEN"
    assert (await listed(outsider), await listed(owner)) == ([], [endpoint])
    kinds = [(await owner.query(NODE, id=it["id"]))["__typename"] for it in (endpoint, delivery)]
    assert kinds == ["WebhookEndpoint", "WebhookDelivery"]


async def test_the_log_is_paged_and_pruned(server, owner, receiver, monkeypatch):
    endpoint = await create(owner, receiver.url)
    receiver.answers += [500] * 9
    turns = [(await owner.ask("Hi"))["id"]]
    await newest(owner, endpoint, httpStatus=500)
    await server.sql("UPDATE deliveries SET next_attempt_at = now() + interval '1 hour'")
    receiver.answers.clear()
    for _ in range(4):
        turns.append((await owner.ask("Hi"))["id"])
        await newest(owner, endpoint, status="DELIVERED")

    async def paged(**arguments):
        page, found = {"pageInfo": {"hasNextPage": True, "endCursor": None}}, []
        while page["pageInfo"]["hasNextPage"]:
            after = page["pageInfo"]["endCursor"]
            page = await owner.query(LOG, id=endpoint["id"], first=2, after=after, **arguments)
            found += [node["payload"]["data"]["turnId"] for node in page["nodes"]]
        return found[::-1]

    assert (await paged(), await paged(status="DELIVERED")) == (turns, turns[1:])
    await server.sql(
        "UPDATE deliveries SET created_at = now() - interval '8 days' "
        "WHERE id < (SELECT max(id) FROM deliveries)"
    )
    monkeypatch.setattr(log, "PRUNED_AT_ONCE", 2)
    await log.prune(server.db)
    assert await paged() == [turns[0], turns[4]]
    await update(owner, endpoint, enabled=False)
    await log.prune(server.db)
    assert await paged() == [turns[4]]


async def test_a_killed_server_loses_no_event_and_two_others_send_each_once(
    spawn, start, redis, receiver
):
    """Some events have not been sent when it dies, and the others have not been answered."""
    doomed, count = await spawn(), sending.AT_ONCE + 12
    endpoint = await create(doomed.owner, receiver.url)
    receiver.hold(times=sending.AT_ONCE)
    turns = await asyncio.gather(*(doomed.owner.ask("Hi") for _ in range(count)))
    unanswered = await receiver.received(sending.AT_ONCE)
    await doomed.end()

    server, _ = [await start(redis_url=redis.url) for _ in range(2)]
    await receiver.received(count)
    await server.sql(f"{MAKE_DUE} AND id = ANY($1)", [request.id for request in unanswered])

    async def all_delivered():
        return len(await logged(server.owner, endpoint, status="DELIVERED")) == count

    await eventually(all_delivered)
    since = receiver.requests[sending.AT_ONCE :]
    told = [request.verified(endpoint["signingSecret"])["data"]["turnId"] for request in since]
    assert sorted(told) == sorted(turn["id"] for turn in turns)
    assert {request.id for request in unanswered} < {request.id for request in since}
