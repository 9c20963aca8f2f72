"""Sending outgoing webhooks. Each goes to a receiver or a closed port of the test's own."""

import asyncio
from datetime import datetime, timedelta

import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from models.base import now
from services.deliveries import sending
from tests.support.client import eventually, refused
from tests.support.commands import closed_port
from tests.support.endpoints import (
    create,
    delete,
    listed,
    logged,
    newest,
    resend,
    rotate,
    update,
)
from tests.support.receiver import Receiver

MAKE_DUE = "UPDATE deliveries SET next_attempt_at = now() WHERE status = 'PENDING'"

pytestmark = pytest.mark.usefixtures("quick_deliveries")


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
