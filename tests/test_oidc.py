"""Signing in with the JWTs of a local issuer, and bad credentials of every kind."""

import asyncio
import json
import time
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from models.base import now
from models.people import Role
from services import authentication, issuer_keys
from services.issuers import Issuers
from tests.support.client import FOLLOW, receive, refused
from tests.support.identity import backend_of
from tests.support.issuer import AUDIENCE, LocalIssuer
from tests.support.oversight import holder_of, owner_elsewhere
from tests.support.team import id_of

ME = "{ viewer { permissions member { id name role externalId } workspace { id } } }"
READ = "{ oidcIssuer { id issuer audience jwksUrl admitsUnknown } }"
REMOVE = "mutation { removeOidcIssuer { deletedId } }"
NODE = "query($id: ID!) { node(id: $id) { id } }"


@pytest.fixture
async def issuer(monkeypatch):
    monkeypatch.setattr(authentication, "CACHE_SECONDS", -1)
    async with LocalIssuer() as local:
        yield local


async def outcome(owner, token):
    result = await owner.using(key=token).raw(ME)
    return result["errors"][0]["extensions"]["code"] if "errors" in result else "OK"


async def test_an_unknown_person_becomes_one_guest_who_chats(server, owner, issuer):
    await issuer.trusted_by(owner)
    tabs = [owner.using(key=issuer.sign(name="First name", jti=str(n))) for n in range(5)]
    first, *others = await asyncio.gather(*(tab.query(ME) for tab in tabs))
    assert others == [first] * 4
    assert issuer.fetches == 2  # when it was set, and one for all of these
    member = first["member"]
    assert member == member | {"name": "First name", "role": "GUEST", "externalId": "user-1"}
    assert (await tabs[0].ask("Hi"))["outcome"] == "COMPLETED"
    assert await id_of(await owner.guest("user-1")) == member["id"]

    renamed = owner.using(key=issuer.sign(name="Second name", aud=["other", AUDIENCE]))
    assert (await renamed.query(ME))["member"] == member | {"name": "Second name"}
    nameless = owner.using(key=issuer.sign(sub="user-2", header={}, nbf=time.time() + 10))
    assert (await nameless.query(ME))["member"]["name"] == "user-2"

    await issuer.trusted_by(owner, admitsUnknown=False, jwksUrl=f"{issuer.url}/keys")
    assert await outcome(owner, issuer.sign()) == "OK"
    assert await outcome(owner, issuer.sign(sub="user-3")) == "UNAUTHENTICATED"
    assert await server.sql("SELECT FROM members WHERE external_id = 'user-3'") == []


async def test_a_jwt_mints_nothing_and_reaches_no_manager(server, owner, issuer):
    await issuer.trusted_by(owner)
    user = owner.using(key=issuer.sign())
    person = await id_of(user)

    async def become(role, status="ACTIVE"):
        change = "UPDATE members SET role = $2, status = $3 WHERE id = $1"
        await server.sql(change, person, role, status)
        return await outcome(owner, user.key)

    assert await become("MEMBER") == "OK"
    assert await user.create_agent()
    for minting in (
        user.guest(),
        user.mutate("createApiKey", "CreateApiKeyInput", "secret", name="K"),
    ):
        assert (await refused(minting)).code == "FORBIDDEN"
    for who in (["ADMIN"], ["OWNER"], ["GUEST", "SUSPENDED"]):
        assert await become(*who) == "UNAUTHENTICATED"
    for held, expected in ((["chat"], "OK"), (["chat", "audit"], "UNAUTHENTICATED")):
        await server.sql("UPDATE members SET custom_permissions = $2 WHERE id = $1", person, held)
        assert await become("CUSTOM") == expected


async def test_only_a_manager_sets_reads_and_removes_it(server, owner, issuer):
    assert await owner.query(READ) is None
    assert (await refused(owner.query(REMOVE))).code == "NOT_FOUND"
    issuer_id = await issuer.trusted_by(owner)
    assert await owner.query(READ) == {
        "id": issuer_id,
        "issuer": issuer.url,
        "audience": AUDIENCE,
        "jwksUrl": None,
        "admitsUnknown": True,
    }
    assert await owner.query(NODE, id=issuer_id) == {"id": issuer_id}
    admin = await server.member("Admin", Role.ADMIN)
    for client in (admin, await owner.guest(), await backend_of(owner)):
        for request in (client.query(READ), client.query(REMOVE), issuer.trusted_by(client)):
            assert (await refused(request)).code == "FORBIDDEN"
        assert await client.query(NODE, id=issuer_id) is None
    lesser = await holder_of(server, "workspace:manage")
    assert (await lesser.query(READ))["id"] == issuer_id
    assert (await refused(issuer.trusted_by(lesser))).code == "FORBIDDEN"

    other = await owner_elsewhere(server)
    assert [await other.query(READ), await other.query(NODE, id=issuer_id)] == [None, None]
    await issuer.trusted_by(other, audience="theirs")
    assert (await refused(issuer.trusted_by(other))).code == "CONFLICT"
    theirs = await owner.using(key=issuer.sign(aud="theirs")).query(ME)
    assert theirs["workspace"] == (await other.query(ME))["workspace"]
    assert await outcome(owner, issuer.sign(aud=[AUDIENCE, "theirs"])) == "UNAUTHENTICATED"

    assert await owner.query(REMOVE) == {"deletedId": issuer_id}
    assert await outcome(owner, issuer.sign()) == "UNAUTHENTICATED"
    auditor = await holder_of(server, "audit")
    log = await auditor.query(
        "query($id: ID) { auditLog(filter: {targetId: $id}) { nodes { action detail } } }",
        id=issuer_id,
    )
    detail = {"issuer": issuer.url, "audience": AUDIENCE, "admitsUnknown": "true"}
    assert log["nodes"] == [
        {"action": action, "detail": detail} for action in ("issuer.removed", "issuer.set")
    ]


async def test_an_issuer_without_usable_keys_is_refused_with_the_reason(owner, issuer):
    async def problem(**input):
        error = await refused(issuer.trusted_by(owner, **input))
        assert error.code == "VALIDATION_FAILED"
        return error.message

    assert "`audience` must have" in await problem(audience=" ")
    assert "`issuer` must be an http" in await problem(issuer="login")
    assert "`jwksUrl` must have" in await problem(jwksUrl="")
    assert "final slash" in await problem(issuer=f"{issuer.url}/")
    assert "status 404" in await problem(jwksUrl=f"{issuer.url}/missing")
    key = issuer.published["first"]
    unusable = [{"kty": "oct", "k": "AAAA"}, key | {"use": "enc"}, key | {"alg": "none"}, {}]
    unusable += [key | {"d": "AAAA"}, key | {"x": 1}, key | {"alg": []}, {"kty": "RSA", "n": "?"}]
    for answer, reason in (
        ({"text": "<html>"}, "not JSON"),
        ({"text": " " * 256_001}, "over 256,000 bytes"),
        ({"text": json.dumps({"keys": [key] * 101})}, "more than 100 keys"),
        ({"text": json.dumps({"keys": unusable})}, "no public key"),
        ({"status": 302, "headers": {"location": f"{issuer.url}/keys"}}, "status 302"),
    ):
        issuer.answer = answer
        assert reason in await problem()
    issuer.discovery = {"jwks_uri": "keys"}
    assert "`jwks_uri` must be an http" in await problem()
    assert await owner.query(READ) is None


async def test_keys_come_only_through_the_address_guard(start, issuer):
    server = await start(outbound_allow=[])
    assert "private" in (await refused(issuer.trusted_by(server.owner))).message
    await server.sql(
        "INSERT INTO issuers SELECT 'iss_1', id, $1, $2, $3, true, now() FROM workspaces",
        issuer.url,
        AUDIENCE,
        f"{issuer.url}/keys",
    )
    assert await outcome(server.owner, issuer.sign()) == "UNAVAILABLE"
    assert issuer.fetches == 0


async def test_plain_http_needs_its_host_named(start, issuer):
    server = await start(outbound_allow=["127.0.0.1/32"])
    assert "must be https" in (await refused(issuer.trusted_by(server.owner))).message


async def test_keys_rotate_and_outlast_an_outage(owner, issuer, monkeypatch):
    def set_seconds(**limits):
        for name, seconds in limits.items():
            monkeypatch.setattr(issuer_keys, f"{name}_SECONDS", seconds)

    set_seconds(RETRY=3600)
    await issuer.trusted_by(owner)
    old = issuer.sign()
    assert await outcome(owner, old) == "OK"
    issuer.add_key("rsa", rsa.generate_private_key(65537, 2048), "RS256")
    issuer.add_key("ed", ed25519.Ed25519PrivateKey.generate(), "EdDSA")
    new = issuer.sign("rsa")
    assert {await outcome(owner, new) for _ in range(5)} == {"UNAUTHENTICATED"}
    assert issuer.fetches == 2

    set_seconds(RETRY=0)
    assert {await outcome(owner, token) for token in (new, issuer.sign("ed"), old)} == {"OK"}
    assert issuer.fetches == 3

    del issuer.published["first"]
    assert await outcome(owner, old) == "OK"
    set_seconds(FRESH=0)
    assert await outcome(owner, old) == "UNAUTHENTICATED"

    issuer.answer = {"status": 500}
    assert [await outcome(owner, new), await outcome(owner, old)] == ["OK", "UNAUTHENTICATED"]
    set_seconds(KEPT=0)
    assert await outcome(owner, new) == "UNAVAILABLE"
    assert await closing_code(owner.using(key=new)) == 1013

    issuer.answer, issuer.published = None, {}
    set_seconds(KEPT=3600)
    assert await outcome(owner, new) == "UNAUTHENTICATED"


async def test_streams_end_with_the_issuer_the_workspace_or_the_jwt(server, owner, issuer):
    await issuer.trusted_by(owner)
    user = owner.using(key=issuer.sign())
    session_id = await user.create_session()

    async def ending(change, client=user):
        async with client.follow(session_id) as stream:
            await stream.until("UpToDate")
            await server.app.ctx.follower._check()  # which must find the issuer live
            await user.update_session(session_id, title=str(time.time()))
            await stream.until("SessionChanged")
            await change()
            return (await refused(stream.rest())).code

    assert await ending(lambda: issuer.trusted_by(owner)) == "UNAUTHENTICATED"
    assert await ending(lambda: owner.query(REMOVE), user.using(transport="ws")) == 4403
    await issuer.trusted_by(owner)

    ends = int(time.time()) + 600
    caller = await Issuers(server.app.ctx).identify(issuer.sign(exp=ends))
    assert caller.expires_at.timestamp() == ends
    assert await outcome(owner, issuer.sign(exp=1e300)) == "OK"

    # A day ahead, so that the purge does not race with what is tested.
    deleting = "UPDATE workspaces SET deleted_at = now() + interval '1 day'"
    assert await ending(lambda: server.sql(deleting)) == "UNAUTHENTICATED"
    assert await outcome(owner, user.key) == "UNAUTHENTICATED"
    assert await issuer.trusted_by(await owner_elsewhere(server))


async def test_a_key_is_passed_over_without_the_database():
    assert await Issuers(ctx=None).identify("ant_a-key") is None


async def closing_code(client):
    async with client.http.ws_connect(client.endpoint, protocols=["graphql-transport-ws"]) as ws:
        await ws.send_json({"type": "connection_init", "payload": client.headers})
        return (await refused(receive(ws))).code


async def test_a_bad_credential_is_unauthenticated_on_every_transport(server, owner, issuer, http):
    await issuer.trusted_by(owner)
    made = await owner.mutate(
        "createApiKey", "CreateApiKeyInput", "secret apiKey { id }", name="Old", forWorkspace=True
    )
    orphan = (await owner.using(key=made["secret"]).guest()).key
    await owner.mutate(
        "revokeApiKey", "ApiKeyIdInput", "apiKey { id }", apiKeyId=made["apiKey"]["id"]
    )
    token = (await owner.guest()).key
    claims = jwt.decode(token, options={"verify_signature": False})
    secret = server.app.ctx.keyring.access_tokens
    issuer.add_key("unpublished")
    del issuer.published["unpublished"]
    bad = {
        "revoked key": made["secret"],
        "malformed key": "ant_ é?",
        "token of a revoked key": orphan,
        "expired token": jwt.encode(claims | {"exp": time.time() - 1}, secret),
        "token for elsewhere": jwt.encode(claims | {"aud": "elsewhere"}, secret),
        "token of another installation": jwt.encode(claims, "x" * 32),
        "cut token": token[:-5],
        "three parts": "a.b.c",
        "expired JWT": issuer.sign(exp=time.time() - 1),
        "endless JWT": issuer.sign(exp=None),
        "wordy expiry": issuer.sign(exp="soon"),
        "early JWT": issuer.sign(nbf=time.time() + 600),
        "listed nbf": issuer.sign(nbf=[]),
        "wrong audience": issuer.sign(aud="elsewhere"),
        "no audience": issuer.sign(aud=None),
        "wrong issuer": issuer.sign(iss=f"{issuer.url}/\x00"),
        "no subject": issuer.sign(sub=None),
        "blank subject": issuer.sign(sub=" "),
        "unstorable subject": issuer.sign(sub="a\x00"),
        "half a character": issuer.sign(sub="\ud800", aud=[AUDIENCE, "\ud800"]),
        "long subject": issuer.sign(sub="a" * 257),
        "unknown key": issuer.sign("unpublished"),
        "wrong key": issuer.sign("unpublished", header={"kid": "first"}),
        "shared secret": jwt.encode(issuer.claims(), "x" * 32, headers={"kid": "first"}),
        "unsigned": jwt.encode(issuer.claims(), None, "none"),
        "cut JWT": issuer.sign()[:-5],
    }
    follow = {"query": FOLLOW, "variables": {"id": await owner.create_session()}}
    requests = [
        ("POST", owner.endpoint, "application/json", {"query": ME}),
        ("POST", owner.endpoint, "text/event-stream", follow),
        ("POST", owner.endpoint, "multipart/mixed", follow),
        ("GET", f"{owner.url}/exports/runs.csv?definitionKind=ROUTINE", "text/csv", None),
    ]
    for name, credential in bad.items():
        client = owner.using(key=credential)
        for method, url, accept, body in requests:
            headers = client.headers | {"accept": accept}
            async with http.request(method, url, json=body, headers=headers) as response:
                assert response.status == 401, (name, accept)
                (error,) = (await response.json())["errors"]
            assert error["extensions"]["code"] == "UNAUTHENTICATED"
        assert await closing_code(client) == 4403, name
    assert await server.sql("SELECT external_id FROM members WHERE role = 'GUEST'") == [("guest",)]
    assert {await outcome(owner, good) for good in (token, issuer.sign())} == {"OK"}


async def test_a_stream_lasts_a_day_however_long_its_jwt_does(owner, issuer, monkeypatch):
    await issuer.trusted_by(owner)
    client = owner.using(key=issuer.sign(exp=time.time() + 10 * 86_400))
    session_id = await client.create_session()

    def opened(seconds_ago):
        monkeypatch.setattr("subscriptions.hub.now", lambda: now() + timedelta(seconds=seconds_ago))
        return client.follow(session_id)

    async with opened(86_400 - 60) as stream:
        await stream.until("UpToDate")
        await client.update_session(session_id, title="Still here")
        await stream.until("SessionChanged")
    async with opened(86_400) as stream:
        assert (await refused(stream.rest())).code == "TOKEN_EXPIRED"
