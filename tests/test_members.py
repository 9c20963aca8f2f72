"""Members and roles, and that nobody gains rights through them."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from services import keys, workspaces
from services.inbox.preferences import choices_of
from services.permissions import Permission
from tests.support.client import eventually, refused
from tests.support.identity import (
    ME,
    act,
    add,
    backend_of,
    change,
    define,
    join,
    keys_of,
    logged,
    outcome,
    redefine,
    revoke_first_key,
)
from tests.support.model_server import Call, Gate

LIST = """query($filter: MemberFilter, $first: Int, $after: String) {
  members(filter: $filter, first: $first, after: $after) {
    nodes { name } pageInfo { endCursor hasNextPage } } }"""
ROLES = """{ roles { permissions { name description } builtIn { role permissions }
  custom { name permissions } } }"""


async def names(client, **filter):
    return [each["name"] for each in (await client.query(LIST, filter=filter))["nodes"]]


def delete_role(client, role_id):
    return client.mutate("deleteCustomRole", "CustomRoleIdInput", "deletedId", customRoleId=role_id)


async def test_members_are_paged_by_name_searched_and_filtered(owner):
    await add(owner, "ben", role="VIEWER", externalId="b-1")
    await act(owner, "suspend", await add(owner, "Ada 100%"))
    await act(owner, "remove", await add(owner, "Cy"))
    await add(owner, "ben")
    seen, page = [], {"pageInfo": {"endCursor": None, "hasNextPage": True}}
    while page["pageInfo"]["hasNextPage"]:
        page = await owner.query(LIST, first=2, after=page["pageInfo"]["endCursor"])
        seen += [each["name"] for each in page["nodes"]]
    assert seen == ["Ada 100%", "ben", "ben", "Owner"]
    for filter in ({"search": "aDA"}, {"search": "%"}, {"status": "SUSPENDED"}):
        assert await names(owner, **filter) == ["Ada 100%"]
    assert await names(owner, search="b-1") == await names(owner, role="VIEWER") == ["ben"]
    assert await names(owner, status="REMOVED") == ["Cy"]
    assert (await refused(owner.query(LIST, after="nonsense"))).field == "after"
    guest = await owner.guest()
    assert [await outcome(guest.query(each)) for each in (LIST, ROLES)] == ["FORBIDDEN"] * 2
    for field, value in (("name", " "), ("externalId", " "), ("externalId", "b-1")):
        assert (await refused(add(owner, **{field: value}))).field == field
    assert (await refused(add(owner, role="CUSTOM"))).field == "customRoleId"


async def test_a_member_is_suspended_reinstated_and_removed(server, owner):
    ada = await join(owner, externalId="ada")
    token = await owner.guest("ada")
    await server.sql("UPDATE members SET email = 'ada@example.com' WHERE id = $1", ada.id)
    assert (await act(owner, "suspend", ada.id))["status"] == "SUSPENDED"
    assert [await outcome(each.query(ME)) for each in (ada, token)] == ["UNAUTHENTICATED"] * 2
    assert await outcome(owner.guest("ada")) == "FORBIDDEN"
    assert (await choices_of(server.db, ada.id)).address is None
    await act(owner, "reinstate", ada.id)
    assert (await ada.query(ME))["member"]["status"] == "ACTIVE"
    assert (await choices_of(server.db, ada.id)).address == "ada@example.com"
    assert await act(owner, "remove", ada.id) == await act(owner, "remove", ada.id)
    assert [await outcome(each.query(ME)) for each in (ada, token)] == ["UNAUTHENTICATED"] * 2
    assert await keys_of(owner, ada.id) == []
    assert await server.sql("SELECT email FROM members WHERE id = $1", ada.id) == [(None,)]
    assert (await (await owner.guest("ada")).query(ME))["member"]["id"] != ada.id
    for request in (act(owner, "reinstate", ada.id), change(owner, ada.id, role="ADMIN")):
        assert await outcome(request) == "INVALID_STATE"
    assert (await change(owner, ada.id, name="Former member"))["name"] == "Former member"
    verbs = ["added", "linked", "suspended", "reinstated", "removed", "renamed"]
    assert [x for x in await logged(server, ada.id) if "token" not in x] == [
        f"member.{verb}" for verb in verbs
    ]


async def test_nobody_grants_or_changes_more_than_they_hold(server, owner):
    owner_id = (await owner.query(ME))["member"]["id"]
    admin, member = await join(owner, role="ADMIN"), await join(owner)
    backend, guest = await backend_of(owner), await owner.guest()
    outsider = owner.using(key=(await workspaces.create_workspace(server.db, "Other", "Zed"))[1])
    roles = ["GUEST", "VIEWER", "MEMBER", "ADMIN", "OWNER"]
    for client, count in ((owner, 5), (admin, 4), (backend, 3), (member, 0), (guest, 0)):
        got = [await outcome(join(client, role=role)) for role in roles]
        assert got == ["ok"] * count + ["FORBIDDEN"] * (5 - count)
    reader = await define(owner, "Reader", "members:read")
    for request in (
        change(admin, admin.id, role="OWNER"),
        change(admin, owner_id, name="Mine"),
        change(admin, member.id, customRoleId=reader),
        change(member, member.id, role="ADMIN"),
        act(admin, "suspend", owner_id),
        act(backend, "remove", admin.id),
        revoke_first_key(admin, owner_id),
        define(admin, "Mine", "chat"),
        delete_role(admin, reader),
    ):
        assert await outcome(request) == "FORBIDDEN"
    for client in (guest, outsider):
        assert await outcome(act(client, "remove", member.id)) == "NOT_FOUND"
        assert await outcome(delete_role(client, reader)) == "NOT_FOUND"
        assert await client.query("query($id: ID!) { node(id: $id) { id } }", id=reader) is None
    assert await outcome(add(outsider, customRoleId=reader)) == "NOT_FOUND"
    assert await keys_of(member, admin.id) == await keys_of(outsider, admin.id) == []
    (key,) = await keys_of(admin, member.id)
    assert key["member"] == {"id": member.id}
    await revoke_first_key(admin, member.id)
    assert await outcome(member.query(ME)) == "UNAUTHENTICATED"
    assert await logged(server, key["id"]) == ["key.created", "key.revoked"]


async def test_a_workspace_keeps_an_active_owner_under_races(server, owner):
    owner.id = (await owner.query(ME))["member"]["id"]
    for request in (act(owner, "remove", owner.id), change(owner, owner.id, role="ADMIN")):
        assert await outcome(request) == "INVALID_STATE"
    owners = [owner, *[await join(owner, role="OWNER") for _ in range(5)]]
    got = await asyncio.gather(*(outcome(act(each, "suspend", each.id)) for each in owners))
    assert sorted(got) == ["INVALID_STATE", *["ok"] * 5]
    assert (await keys.first_owner(server.db)).id == owners[got.index("INVALID_STATE")].id


async def test_custom_roles_change_their_members_at_once(server, owner):
    role = await define(owner, "Auditor", "audit", "chat")
    assert await outcome(join(owner, customRoleId=role)) == "FORBIDDEN"  # its key would audit
    ada = await join(owner)
    assert (await change(owner, ada.id, customRoleId=role))["role"] == "CUSTOM"
    me = await ada.query(ME)
    assert (me["permissions"], me["member"]["customRole"]) == (
        ["audit", "chat"],
        {"name": "Auditor"},
    )
    assert await names(owner, customRoleId=role) == ["Ada"]
    async with ada.follow(await ada.create_session()) as stream:
        await stream.until("UpToDate")
        await redefine(owner, role, name="Keeper", permissions=["roles:manage"])
        assert (await refused(stream.next())).code == "RIGHTS_CHANGED"
    assert (await ada.query(ME))["permissions"] == ["roles:manage"]
    assert await outcome(redefine(ada, role, permissions=["workspace:manage"])) == "FORBIDDEN"
    table = await owner.query(ROLES)
    assert table["custom"] == [{"name": "Keeper", "permissions": ["roles:manage"]}]
    assert [each["name"] for each in table["permissions"]] == list(Permission)
    assert table["builtIn"][0] == {"role": "GUEST", "permissions": ["chat"]}
    assert [await outcome(define(owner, name)) for name in ("keeper", "Admin")] == ["CONFLICT"] * 2
    assert (await refused(define(owner, "Pilot", "fly"))).field == "permissions"
    assert await outcome(delete_role(owner, role)) == "INVALID_STATE"
    await act(owner, "remove", ada.id)
    assert await delete_role(owner, role) == {"deletedId": role}
    assert await logged(server, role) == ["role.created", "role.changed", "role.deleted"]


async def test_no_key_or_token_holds_more_than_its_maker(owner):
    role = await define(owner, "Minter", "tokens:mint", "keys:workspace")
    minter = await join(owner, customRoleId=role, name="Minter")
    assert await outcome(backend_of(minter)) == "FORBIDDEN"
    token = await minter.guest("ben")
    ben_id = (await token.query(ME))["member"]["id"]
    await change(owner, ben_id, role="MEMBER")
    assert await outcome(token.query(ME)) == "UNAUTHENTICATED"
    assert await outcome(minter.guest("ben")) == "FORBIDDEN"
    await change(owner, ben_id, customRoleId=await define(owner, "Analyst", "chat", "usage:read"))
    assert await outcome(owner.guest("ben")) == "FORBIDDEN"
    token = await minter.guest("cy")
    async with token.follow(await token.create_session()) as stream:
        await stream.until("UpToDate")
        await act(owner, "suspend", minter.id)
        assert (await refused(stream.next())).code == "RIGHTS_CHANGED"
    assert await outcome(token.query(ME)) == "UNAUTHENTICATED"


async def test_an_external_id_opens_nobody_new_to_tokens(owner):
    ada, admin = await join(owner), await add(owner, role="ADMIN", externalId="admin")
    clerk = await join(
        owner, customRoleId=await define(owner, "Clerk", "members:manage", "chat"), name="Clerk"
    )
    token = await owner.guest("ben")
    ben_id = (await token.query(ME))["member"]["id"]
    for request in (
        change(owner, ada.id, externalId="mine"),
        change(owner, admin, externalId="mine"),
        change(owner, admin, externalId="mine", role="GUEST"),
        change(clerk, ben_id, externalId="mine"),
        join(clerk, role="GUEST", externalId="comes-later"),
    ):
        assert await outcome(request) == "FORBIDDEN"
    assert (await change(owner, await add(owner), externalId="new"))["externalId"] == "new"
    await change(owner, ben_id, externalId="benjamin")
    assert await outcome(token.query(ME)) == "UNAUTHENTICATED"
    assert (await change(clerk, ben_id, externalId=None))["externalId"] is None


async def test_a_removed_authors_trigger_goes_off(server, owner):
    admin = await join(owner, role="ADMIN")
    await admin.create_webhook(await admin.create_routine())
    await act(owner, "remove", admin.id)
    assert await server.sql("SELECT enabled FROM triggers") == [(False,)]


@pytest.mark.parametrize("redis_is_up", [True, False])
async def test_lost_rights_end_every_stream_on_another_server(start, redis, redis_is_up):
    here, there = [(await start(redis_url=redis.url)).owner for _ in range(2)]
    gone, changed = {"sse": "UNAUTHENTICATED", "ws": 4403}, "RIGHTS_CHANGED"
    losses = [
        (lambda id: act(here, "suspend", id), gone),
        (lambda id: act(here, "remove", id), gone),
        (lambda id: revoke_first_key(here, id), gone),
        (lambda id: change(here, id, role="VIEWER"), {"sse": changed, "ws": changed}),
    ]
    people, expected = [await join(there) for _ in losses], []
    async with AsyncExitStack() as stack:
        for person, (_, endings) in zip(people, losses, strict=True):
            session_id = await person.create_session()
            for transport, ending in endings.items():
                client = person.using(transport=transport)
                for subscription in (
                    client.follow(session_id),
                    client.subscribe("subscription { inboxChanged { __typename } }"),
                    client.subscribe("subscription { activityChanged { __typename } }"),
                ):
                    stream = await stack.enter_async_context(subscription)
                    await stream.next()
                    expected.append((stream, ending))
        if not redis_is_up:
            redis.stop()
        for person, (lose, _) in zip(people, losses, strict=True):
            await lose(person.id)
        got = [(await refused(stream.rest())).code for stream, _ in expected]
    assert got == [ending for _, ending in expected]


async def test_a_suspended_members_turn_runs_no_further_tool(server, owner, host, model):
    await host.register(owner, "look")
    ada, gate = await join(owner), Gate()
    model.script([Call("look", {"n": 1})], [gate, Call("look", {"n": 2})])
    session_id = (await ada.send("Look", agentId=await owner.create_agent()))["session"]["id"]
    await gate.reached()
    await act(owner, "suspend", ada.id)
    gate.open()
    ended = "SELECT outcome FROM turns WHERE session_id = $1 AND outcome IS NOT NULL"
    assert await eventually(lambda: server.sql(ended, session_id)) == [("FAILED",)]
    assert host.ran == [("look", {"n": 1})]


@pytest.mark.parametrize("by_token", [False, True])
async def test_a_turn_sent_with_a_revoked_key_runs_no_further_tool(owner, host, model, by_token):
    await host.register(owner, "look")
    made = await owner.mutate(
        "createApiKey", "CreateApiKeyInput", "secret apiKey { id }", name="Lost"
    )
    sender = owner.using(key=made["secret"])
    sender = await sender.guest() if by_token else sender
    model.script([gate := Gate(), Call("look", {})])
    session_id = (await sender.send("Go", agentId=await owner.create_agent()))["session"]["id"]
    await gate.reached()
    await owner.mutate("revokeApiKey", "ApiKeyIdInput", "__typename", apiKeyId=made["apiKey"]["id"])
    gate.open()
    person = await owner.guest() if by_token else owner
    turn = (await person.at_rest(session_id))["lastTurn"]
    assert (turn["error"]["code"], host.ran) == ("FORBIDDEN", [])
    await person.mutate("retryTurn", "TurnIdInput", "__typename", turnId=turn["id"])
    assert (await person.at_rest(session_id))["lastTurn"]["outcome"] == "COMPLETED"
