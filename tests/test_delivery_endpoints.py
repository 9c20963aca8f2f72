"""Managing the endpoints of outgoing webhooks, and their logs."""

import asyncio

import pytest

from models.people import Role
from services.deliveries import log
from tests.support.client import eventually, refused
from tests.support.endpoints import (
    LOG,
    create,
    delete,
    listed,
    logged,
    newest,
    resend,
    rotate,
    update,
)
from tests.support.identity import backend_of, outcome
from tests.test_access import outsider  # noqa: F401

NODE = "query($id: ID!) { node(id: $id) { __typename } }"

pytestmark = pytest.mark.usefixtures("quick_deliveries")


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
    await eventually(lambda: server.sql("SELECT WHERE NOT EXISTS (SELECT FROM deliveries)"))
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
