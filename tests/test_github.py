import asyncio
import html
import json
import re
from urllib.parse import unquote

import asyncpg
import pytest
from aiohttp import web

from integrations.common.processing import prune
from integrations.github.integration import GitHub as Integration
from models.people import Role
from services.workspaces import create_workspace
from tests.support.client import eventually, refused
from tests.support.github import (
    ACCOUNT,
    INSTALLATION,
    REPOSITORY,
    SLUG,
    USERS,
    GitHub,
    act_on,
    add_app,
    approved,
    commented,
    finish,
    link,
    post,
    signed,
    watch,
)
from tests.support.inbox import jobs_done, notices
from tests.support.model_server import Gate
from tests.support.routines import read_routine, runs_of
from tests.support.secrets import columns_with
from tests.support.team import id_of

PLACES = "query($id: ID!) { installationPlaces(installationId: $id) { id name private } }"
NODE = "query($id: ID!) { node(id: $id) { id } }"
WAITING = "SELECT FROM integration_events WHERE body IS NOT NULL"


@pytest.fixture
async def github(http, model, tmp_path, monkeypatch):
    monkeypatch.setattr("integrations.github.api.CALL_SECONDS", 60)  # for a slow machine
    model.answer_with(lambda _: ["Done."])
    async with GitHub(http, tmp_path) as stand_in:
        yield stand_in


async def taken(server):
    await eventually(lambda: server.sql(f"SELECT 1 WHERE NOT EXISTS ({WAITING})"))


async def texts(client, routine_id):
    return [run["input"]["text"] for run in await runs_of(client, routine_id)]


async def code_of(request):
    return (await refused(request)).code


async def test_an_app_is_created_from_the_manifest_and_accounts_are_proven(
    server, owner, github, http
):
    member, viewer = await server.member("Dee", Role.MEMBER), await server.member("V", Role.VIEWER)
    guest = await owner.guest()

    def begin(client, **input):
        input = {"name": 'Acme "<b>', "organization": "acme", "webUrl": github.url} | input
        return client.mutate("createGitHubApp", "CreateGitHubAppInput", "url manifest", **input)

    assert await code_of(begin(member)) == await code_of(add_app(member, github)) == "FORBIDDEN"
    for field, value in (("organization", "a/b"), ("name", "x" * 35), ("apiUrl", "ftp://x")):
        assert (await refused(begin(owner, **{field: value}))).field == field
    begun = await begin(owner)
    async with http.get(begun["url"].replace("acme", "evil")) as response:
        assert response.status == 404
    async with http.get(begun["url"]) as response:
        page = await response.text()
    to, manifest = map(html.unescape, re.findall('(?:action|value)="([^"]*)"', page))
    assert "<b>" not in page and json.loads(manifest) == begun["manifest"]
    async with http.post(to, data={"manifest": manifest}, allow_redirects=False) as response:
        back = response.headers["location"]
    async with http.get(back, allow_redirects=False) as response:
        console, _, callback = response.headers["location"].partition("#integration_callback=")
    assert (console, unquote(callback)) == ("../../settings/integrations", back)
    assert await code_of(finish(member, back)) == "NOT_FOUND"
    made = await finish(owner, back)
    assert await code_of(finish(owner, back)) == "NOT_FOUND"
    assert (made["status"], made["eventsUrl"]) == (
        "CONNECTED",
        github.manifest["hook_attributes"]["url"],
    )
    assert made["config"]["installUrl"] == f"{github.url}/github-apps/{SLUG}/installations/new"

    for field, value in (("privateKey", "none"), ("appId", "x"), ("clientId", "Iv1.other")):
        assert (await refused(add_app(owner, github, **{field: value}))).field == field
    assert (await refused(add_app(owner, github, appId="12"))).field == "privateKey"
    assert (await add_app(owner, github))["id"] == made["id"]

    callback = await approved(member, github, made, "ben")
    assert await code_of(finish(owner, callback)) == "NOT_FOUND"
    account = (await finish(member, callback))["myAccount"]
    assert account["name"] == "ben"
    assert await owner.query(f"{{ installations {{ {INSTALLATION} }} }}") == [made]
    for secret in (github.webhook_secret, github.client_secret, *github.user_tokens, "RSA PRIV"):
        assert not await columns_with(server, secret)
    callback = await approved(owner, github, made, "ada")
    assert await code_of(finish(owner, callback.replace("code=", "code=x"))) == "INVALID_STATE"
    callback = await approved(owner, github, made, "ada")
    await server.sql("UPDATE integration_flows SET expires_at = now() - interval '1 minute'")
    assert await code_of(finish(owner, callback)) == "NOT_FOUND"
    assert await code_of(finish(owner, "nonsense")) == "VALIDATION_FAILED"

    assert await code_of(approved(viewer, github, made, "ada")) == "FORBIDDEN"
    assert await code_of(guest.query("{ installations { id } }")) == "FORBIDDEN"
    assert await guest.query(NODE, id=made["id"]) is None
    assert await owner.query(NODE, id=account["id"]) is None
    assert await member.query(NODE, id=account["id"])
    for field in ("disconnectInstallation", "reconnectInstallation", "deleteInstallation"):
        assert await code_of(act_on(member, field, made, "__typename")) == "FORBIDDEN"
        assert await code_of(act_on(guest, field, made, "__typename")) == "NOT_FOUND"

    def unlink(client):
        return client.mutate(
            "unlinkAccount", "UnlinkAccountInput", "deletedId", accountId=account["id"]
        )

    assert await code_of(unlink(owner)) == "NOT_FOUND"
    await unlink(member)
    assert not github.user_tokens and await member.query(NODE, id=account["id"]) is None

    await link(member, github, made, "ben")
    leaver = await server.member("Cy", Role.MEMBER)
    await link(leaver, github, made, "ada")
    await owner.mutate("removeMember", "MemberIdInput", "__typename", memberId=await id_of(leaver))
    assert await server.sql("SELECT name FROM linked_accounts") == [("ben",)]

    async def spent(_):
        return web.Response(status=403, headers={"x-ratelimit-remaining": "0"})

    github.trouble = spent
    assert await code_of(owner.query(PLACES, id=made["id"])) == "UNAVAILABLE"
    github.trouble = None
    github.repositories = [{"id": n, "full_name": f"acme/r{n:03}"} for n in range(1, 231)]
    places = await owner.query(PLACES, id=made["id"])
    assert [each["name"] for each in places] == [each["full_name"] for each in github.repositories]
    assert await code_of(member.query(PLACES, id=made["id"])) == "FORBIDDEN"

    # Members' tokens are sent to `webUrl`, so another one does not inherit their accounts.
    moved = await add_app(owner, github, webUrl=f"{github.url}/else", apiUrl=f"{github.url}/api/v3")
    assert moved["id"] != made["id"]


async def test_a_private_base_url_is_refused(start, github):
    owner = (await start(outbound_allow=[])).owner
    error = await refused(add_app(owner, github))
    assert error.field == "webUrl" and "ANTIPHON_OUTBOUND_ALLOW" in error.message
    assert not github.calls


async def test_triggers_pick_their_senders_places_and_conditions(server, owner, github):
    made = await add_app(owner, github)
    await link(owner, github, made, "ben")
    wrong = ({"sender": "NAMED"}, {"senders": ["ada"]}, {"repositories": []})
    routine_id = await owner.create_routine()
    for settings in wrong:
        request = watch(owner, made, "push", routine_id=routine_id, **settings)
        assert await code_of(request) == "VALIDATION_FAILED"
    assert await code_of(watch(owner, {"id": "ins_none"}, "push")) == "NOT_FOUND"
    asks = {"rules": [{"attribute": "text", "operator": "CONTAINS", "value": "ad"}]}
    everyone = ["ada", "ben", "stranger", "other[bot]"]
    expected = [
        (await watch(owner, made, "issue_comment.created"), ["ada", "ben"]),
        (await watch(owner, made, "conversation", sender="ANYONE", places=["900"]), everyone),
        (await watch(owner, made, "issue_comment", sender="ME", places=["Acme/Site"]), ["ben"]),
        (
            await watch(
                owner, made, "issue_comment", sender="NAMED", senders=["3", f"{SLUG}[bot]"]
            ),
            ["stranger"],
        ),
        (await watch(owner, made, "issue_comment", filter=asks), ["ada"]),
        (await watch(owner, made, "issue_comment", places=["acme/other"]), []),
        (await watch(owner, made, "issue_comment.edited", "code"), []),
        (await watch(owner, made, "projects"), ["Project item created: Issue I_1"]),
    ]
    assert (await read_routine(owner, expected[0][0], "toolGroups"))["toolGroups"] == []
    for login in USERS:
        assert await github.deliver(owner, "issue_comment", commented(login, login), login) == 200
    for delivery in ("ada", "another id"):
        await github.deliver(owner, "issue_comment", commented("ada", "ada"), delivery)
    by_agent = commented("ada", "made by an agent", performed_via_github_app={"id": 4711})
    await github.deliver(owner, "issue_comment", by_agent)
    for login in ("stranger", "ada"):
        item = {"projects_v2_item": {"content_type": "Issue", "content_node_id": "I_1"}}
        item |= {"action": "created", "sender": USERS[login], "organization": {"login": "acme"}}
        await github.deliver(owner, "projects_v2_item", item | {"installation": {"id": ACCOUNT}})
    await taken(server)
    for routine_id, wanted in expected:
        assert await texts(owner, routine_id) == wanted
    assert github.calls["issue"] == 1


async def test_one_issue_is_one_conversation_with_its_history(server, owner, github):
    made = await add_app(owner, github)
    routine_id = await watch(owner, made, "conversation")
    apart = await watch(owner, made, "conversation", continueConversation=False)
    github.comments["issues/5"] = [post("ben", f"c{n}", n) for n in range(1, 204)]
    github.comments["pulls/7"] = [
        post("ben", "Why?", 1),
        post("ben", "Elsewhere", 2),
        reply := post("ada", "Because.", 3, in_reply_to_id=1),
    ]
    picture = "https://github.test/user-attachments/assets/abc"
    await github.deliver(owner, "issue_comment", commented("ada", f"\x00 ![]({picture})", id=202))
    review = commented("ada", "") | {"comment": reply}
    review["pull_request"] = review.pop("issue") | {"number": 7}
    await github.deliver(owner, "pull_request_review_comment", review)
    await taken(server)

    async def no_comments(request):
        return web.Response(status=502) if request.path.endswith("/comments") else None

    github.trouble = no_comments
    await github.deliver(owner, "issue_comment", commented("ben", "Again"))
    await taken(server)
    first, other, second = [await owner.run(r["id"]) for r in await runs_of(owner, routine_id)]
    assert first["session"] == second["session"] != other["session"]
    assert (second["status"], second["input"]["history"]) == ("COMPLETED", None)
    opening = "A bug\n\nIt crashes."
    said = [[each["text"] for each in run["input"]["history"]] for run in (first, other)]
    assert said == [[opening, *(f"c{n}" for n in range(173, 202))], [opening, "Why?"]]
    assert first["input"]["files"] == [{"name": "abc", "html_url": picture}]
    sessions = [(await owner.run(r["id"]))["session"]["id"] for r in await runs_of(owner, apart)]
    assert len(set(sessions)) == 3


async def test_only_what_an_installation_signed_reaches_it(
    server, owner, github, http, monkeypatch
):
    other = owner.using(key=(await create_workspace(server.db, "Other", "Eve"))[1])
    made, theirs = (
        await add_app(owner, github),
        await add_app(other, github, webhookSecret="theirs"),
    )
    ours, their_routine = await watch(owner, made, "code"), await watch(other, theirs, "code")
    assert await other.query(NODE, id=made["id"]) is None
    assert await code_of(watch(other, made, "code")) == "NOT_FOUND"
    assert await code_of(other.query(PLACES, id=made["id"])) == "NOT_FOUND"

    async def status(body, kind="create", **changed):
        headers = signed(kind, body, github.webhook_secret) | changed
        async with http.post(made["eventsUrl"], data=body, headers=headers) as response:
            return response.status

    def created(ref):
        return {"ref": ref, "ref_type": "tag", "sender": USERS["ada"], "repository": REPOSITORY}

    assert await github.deliver(owner, "create", created("forged"), secret="wrong") == 401
    for name in ("x-hub-signature-256", "x-github-hook-installation-target-id"):
        for value in ("", "é", "12"):
            assert await status(b"{}", **{name: value}) == 401
    assert [await status(body) for body in (b"[]", b"{", b"\xff")] == [400] * 3
    assert await status(b"{}", "ping") == await status(b"{}", "of_next_year") == 200
    with monkeypatch.context() as patch:
        patch.setattr(Integration, "max_body_bytes", 100)
        assert await status(b" " * 101) == 413
    assert not await server.sql("SELECT 1 FROM integration_events")

    assert await github.deliver(owner, "create", created("theirs"), "one id", "theirs") == 200
    assert await status(b'{"ref": [], "sender": 3, "repository": "x", "a": NaN}') == 200
    assert await github.deliver(owner, "create", created("é"), "one id") == 200
    await taken(server)
    await act_on(owner, "disconnectInstallation", made)
    assert await github.deliver(owner, "create", created("idle")) == 200
    assert await code_of(approved(owner, github, made, "ada")) == "INVALID_STATE"
    await act_on(owner, "reconnectInstallation", made)
    await github.deliver(owner, "create", created("again"))
    await taken(server)
    assert await texts(owner, ours) == ["Created tag é", "Created tag again"]
    assert await texts(other, their_routine) == ["Created tag theirs"]

    await server.sql(
        "UPDATE integration_events SET received_at = now() - interval '8 days' WHERE number = 1"
    )
    await prune(server.app.ctx)
    assert await server.sql("SELECT count(*) FROM integration_events") == [(2,)]
    await act_on(owner, "deleteInstallation", made, "deletedId")
    assert await read_routine(owner, ours, "triggers { id }") == {"triggers": []}
    assert (await read_routine(other, their_routine, "triggers { id }"))["triggers"]
    assert await github.deliver(owner, "create", created("gone")) == 401


async def test_outages_delay_events_in_order_and_a_broken_app_notifies_once(
    server, owner, github, monkeypatch
):
    monkeypatch.setattr("integrations.common.troubles.RETRY_SECONDS", (0.01,))
    made = await add_app(owner, github)
    routine_id = await watch(owner, made, "issue_comment")
    troubles = [web.Response(status=503), web.Response(status=403, headers={"retry-after": "0"})]

    async def next_trouble(_):
        return troubles.pop() if troubles else None

    github.trouble = next_trouble
    await github.deliver(owner, "issue_comment", commented("ada", "1"))
    await github.deliver(owner, "issue_comment", commented("ben", "2", author_association="OWNER"))
    await taken(server)
    github.installation_tokens.clear()
    await github.deliver(owner, "issue_comment", commented("ben", "3"))
    await taken(server)
    assert await texts(owner, routine_id) == ["1", "2", "3"] and not troubles

    with monkeypatch.context() as patch:  # a fault of ours holds up nothing for good
        patch.setattr("integrations.common.processing.MAX_FAULTS", 1)
        patch.setattr(Integration, "deliver", None)
        await github.deliver(owner, "issue_comment", commented("ben", "dropped"))
        await taken(server)

    async def down(_):
        return web.Response(status=503)

    github.trouble = down  # and neither does an outage
    await github.deliver(owner, "issue_comment", commented("stranger", "given up"))
    await server.sql("UPDATE integration_events SET received_at = now() - interval '8 days'")
    await taken(server)
    github.trouble = None

    github.installation_tokens.clear()
    github.key_revoked = True
    for text in "45":
        await github.deliver(owner, "issue_comment", commented("stranger", text))
    await taken(server)
    await jobs_done(server)
    assert [n["type"] for n in await notices(owner)].count("CONNECTION_BROKEN") == 1
    assert await owner.query("{ installations { status } }") == [{"status": "BROKEN"}]
    assert await code_of(act_on(owner, "reconnectInstallation", made)) == "INVALID_STATE"
    github.key_revoked = False
    assert (await add_app(owner, github))["status"] == "CONNECTED"
    assert await texts(owner, routine_id) == ["1", "2", "3"]


async def test_what_was_acknowledged_survives_a_kill(spawn, github, database_url):
    process = await spawn()
    owner, gate = process.owner, Gate()
    routine_id = await watch(owner, await add_app(owner, github), "issue_comment")

    async def held(request):
        if request.path.endswith("/ben"):
            await gate.hold()

    github.trouble = held
    sent = [("ada", "1"), ("ben", "2"), ("ada", "3")]
    for login, text in sent:
        await github.deliver(owner, "issue_comment", commented(login, text), text)
    await gate.reached()
    await process.end()
    gate.open()
    db = await asyncpg.connect(database_url)
    await db.execute("UPDATE pgqueuer SET heartbeat = now() - interval '1 minute'")
    await process.start()
    again = (github.deliver(owner, "issue_comment", commented(*each), each[1]) for each in sent)
    assert await asyncio.gather(*again) == [200] * 3
    await eventually(lambda: db.fetchval(f"SELECT NOT EXISTS ({WAITING})"))
    await db.close()
    assert await texts(owner, routine_id) == ["1", "2", "3"]
