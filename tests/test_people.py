import asyncio
from datetime import UTC, datetime, timedelta

import jwt

from models.people import Role
from services import authentication, keys
from tests.support.client import refused

ME = "{ viewer { member { id name externalId role } } }"


def mint(client, external_id="user-1", **input):
    selection = "token expiresAt member { id name externalId role }"
    return client.mutate(
        "createAccessToken", "CreateAccessTokenInput", selection, externalId=external_id, **input
    )


def create_key(client, name="Backend", **input):
    selection = "secret apiKey { id name hint forWorkspace revokedAt }"
    return client.mutate("createApiKey", "CreateApiKeyInput", selection, name=name, **input)


def revoke(client, key):
    return client.mutate(
        "revokeApiKey", "ApiKeyIdInput", "apiKey { revokedAt }", apiKeyId=key["apiKey"]["id"]
    )


async def key_names(client):
    return [key["name"] for key in await client.query("{ apiKeys { name } }")]


async def test_a_key_is_shown_once_stored_hashed_and_acts_for_its_maker(server, owner):
    made = await create_key(owner, " Laptop ")
    secret, key = made["secret"], made["apiKey"]
    assert (key["name"], key["hint"], key["forWorkspace"]) == ("Laptop", secret[-4:], False)
    assert await owner.using(key=secret).query(ME) == await owner.query(ME)
    stored = str(await server.sql("SELECT * FROM credentials"))
    assert key["id"] in stored
    assert secret not in stored
    assert owner.key not in stored
    for name in (" ", "x" * 129):
        error = await refused(create_key(owner, name))
        assert (error.code, error.field) == ("VALIDATION_FAILED", "name")


async def test_keys_are_listed_for_their_holder_and_workspace_keys_for_admins(server, owner):
    member, admin = (
        await server.member("Member", Role.MEMBER),
        await server.member("Admin", Role.ADMIN),
    )
    backend = owner.using(key=(await create_key(owner, forWorkspace=True))["secret"])
    await revoke(member, await create_key(member, "Lost"))
    assert await key_names(member) == ["Member"]
    assert await key_names(admin) == ["Admin", "Backend"]
    assert await key_names(backend) == ["Backend"]
    assert await key_names(await owner.guest()) == []
    assert await backend.query(ME) == {"member": None}


async def test_live_keys_have_a_limit_even_when_made_at_once(owner, monkeypatch):
    monkeypatch.setattr(keys, "MAX_LIVE_KEYS", 3)
    tries = await asyncio.gather(
        *(create_key(owner, forWorkspace=True) for _ in range(8)), return_exceptions=True
    )
    made = [each for each in tries if isinstance(each, dict)]
    assert [each.code for each in tries if each not in made] == ["LIMIT_EXCEEDED"] * 5
    await create_key(owner)
    await revoke(owner, made[0])
    await create_key(owner, forWorkspace=True)


async def test_revoking_a_key_ends_it_its_tokens_and_their_streams(subscriber):
    key = await create_key(subscriber)
    holder = subscriber.using(key=key["secret"])
    guest, same_guest = await holder.guest(), await subscriber.guest()
    holders_session, guests_session = await holder.create_session(), await guest.create_session()
    async with (
        holder.follow(holders_session) as by_key,
        guest.follow(guests_session) as by_token,
        same_guest.follow(guests_session) as unaffected,
    ):
        for stream in (by_key, by_token, unaffected):
            await stream.until("UpToDate")
        revoked = await revoke(subscriber, key)
        for client in (holder, guest):
            assert (await refused(client.query(ME))).code == "UNAUTHENTICATED"
        for stream in (by_key, by_token):
            ending = {"sse": "UNAUTHENTICATED", "ws": 4403}[subscriber.transport]
            assert (await refused(stream.next())).code == ending
        await same_guest.update_session(guests_session, title="Still here")
        assert (await unaffected.next())["session"]["title"] == "Still here"
    assert revoked["apiKey"]["revokedAt"]
    assert await revoke(subscriber, key) == revoked


async def test_an_external_id_names_one_guest(owner):
    first, *rest = await asyncio.gather(*(mint(owner) for _ in range(5)))
    member = first["member"]
    assert (member["name"], member["externalId"], member["role"]) == ("user-1", "user-1", "GUEST")
    assert [each["member"] for each in rest] == [member] * 4
    assert (await mint(owner, name=" Named "))["member"] == member | {"name": "Named"}
    assert (await mint(owner))["member"]["name"] == "Named"
    assert await owner.using(key=first["token"]).query(ME) == {"member": member | {"name": "Named"}}
    assert (await mint(owner, "USER-1"))["member"]["id"] != member["id"]


async def test_bad_token_requests_are_refused_and_make_no_member(server, owner):
    for field, value in [
        ("externalId", ""),
        ("externalId", " "),
        ("externalId", "x" * 257),
        ("name", " "),
        ("name", "x" * 129),
        ("ttlSeconds", 0),
        ("ttlSeconds", 86_401),
    ]:
        input = {"externalId": "user-1", field: value}
        error = await refused(
            owner.mutate("createAccessToken", "CreateAccessTokenInput", "token", **input)
        )
        assert (error.code, error.field) == ("VALIDATION_FAILED", field)
    assert await server.sql("SELECT count(*) FROM members") == [(1,)]


async def test_a_token_works_until_it_expires(owner, monkeypatch):
    before = datetime.now(UTC)
    made = await mint(owner)
    expires_at = datetime.fromisoformat(made["expiresAt"])
    assert before <= expires_at - timedelta(hours=1) <= datetime.now(UTC)
    guest = owner.using(key=made["token"])
    monkeypatch.setattr(authentication, "now", lambda: expires_at - timedelta(seconds=1))
    assert await guest.query(ME) == {"member": made["member"]}
    monkeypatch.setattr(authentication, "now", lambda: expires_at)
    assert (await refused(guest.query(ME))).code == "UNAUTHENTICATED"


async def test_only_credentials_that_the_server_issued_work(owner):
    token = (await mint(owner))["token"]
    claims = jwt.decode(token, options={"verify_signature": False})
    for key in (
        " ",
        "unknown",
        "é.é.é",
        owner.key.upper(),
        token[:-4],
        jwt.encode(claims, "another secret, which is long enough"),
        jwt.encode(claims, None, "none"),
    ):
        assert (await refused(owner.using(key=key).query(ME))).code == "UNAUTHENTICATED"
    for key in ("\ud83d", "\x00"):
        async with owner.http.ws_connect(owner.endpoint, protocols=["graphql-transport-ws"]) as ws:
            payload = {"authorization": f"Bearer {key}"}
            await ws.send_json({"type": "connection_init", "payload": payload})
            assert (await ws.receive()).data == 4403


async def test_a_token_never_acts_for_an_admin_and_never_issues_credentials(server, owner):
    made = await mint(owner)
    guest = owner.using(key=made["token"])
    await server.sql("UPDATE members SET role = 'MEMBER' WHERE external_id = 'user-1'")
    await guest.create_agent()
    for request in (mint(guest), create_key(guest), create_key(guest, forWorkspace=True)):
        assert (await refused(request)).code == "FORBIDDEN"
    for role in ("ADMIN", "OWNER"):
        earlier = await owner.guest(role)
        await server.sql("UPDATE members SET role = $1 WHERE external_id = $1", role)
        assert (await refused(mint(owner, role, name="Renamed"))).code == "FORBIDDEN"
        assert (await refused(earlier.query(ME))).code == "UNAUTHENTICATED"
    assert await server.sql("SELECT id FROM members WHERE name = 'Renamed'") == []


async def test_a_persons_minting_is_logged(server, owner):
    backend = owner.using(key=(await create_key(owner, forWorkspace=True))["secret"])
    await mint(backend)
    made = await mint(owner)
    minted = await server.sql("SELECT actor_id, target_id FROM audit_log WHERE action ~ 'token'")
    assert minted == [((await owner.query(ME))["member"]["id"], made["member"]["id"])]
