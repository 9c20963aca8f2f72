import asyncio

import pytest

from services import participants
from tests.support.client import ApiError, refused
from tests.support.inbox import inbox, jobs_done, mark, notices
from tests.support.model_server import Call, Gate
from tests.support.team import add, changes, colleague, gather_team, id_of, invitations, remove

SCOPES = ("ALL", "SPACES", "DIRECT", "UNREAD", "MINE", "SHARED_WITH_ME")


@pytest.fixture
async def team(owner):
    return await gather_team(owner)


async def listed(client, **filter):
    query = "query($f: SessionFilter) { sessions(filter: $f) { nodes { id } } }"
    return [row["id"] for row in (await client.query(query, f=filter))["nodes"]]


async def test_an_invitation_opens_the_whole_session_and_asks_for_attention(server, owner):
    session_id = (await owner.ask("Plans"))["sessionId"]
    ada = await owner.guest("ada", name="Ada")
    assert await ada.session(session_id) is None
    await add(owner, session_id, ada, "VIEW", note=" Have a look ")
    await jobs_done(server)

    mine = "myRole unread preview invitation { note opened } owner { name }"
    assert await ada.session(session_id, mine) == {
        "myRole": "VIEW",
        "unread": True,
        "preview": "Hello from the test model.",
        "invitation": {"note": "Have a look", "opened": False},
        "owner": {"name": "Owner"},
    }
    assert await ada.transcript(session_id) == ["Plans", "Hello from the test model.", ""]
    assert await owner.session(session_id, "myRole unread invitation { note }") == {
        "myRole": "ASK",
        "unread": False,
        "invitation": None,
    }
    (notice,) = await notices(ada)
    assert (notice["type"], notice["title"], notice["body"], notice["session"]["id"]) == (
        "INVITATION",
        "Owner invited you",
        "Have a look",
        session_id,
    )
    counts = "attentionCount unreadNotificationCount"
    assert await inbox(ada, counts) == {"attentionCount": 1, "unreadNotificationCount": 1}
    await mark(ada, session_id)
    assert await inbox(ada, counts) == {"attentionCount": 0, "unreadNotificationCount": 0}
    assert await ada.session(session_id, "invitation { opened }") == {
        "invitation": {"opened": True}
    }


async def test_changes_are_rows_that_no_model_reads(team, model):
    owner, session_id = team.owner, team.session_id
    await add(owner, session_id, team.viewer, "POST")
    await add(owner, session_id, team.viewer, "POST")
    await remove(owner, session_id, team.poster)
    assert await remove(owner, session_id, team.poster) == {"session": {"participantCount": 3}}
    agent_id = await owner.create_agent("Scout", instructions="Be a scout.")
    await owner.update_session(session_id, mode="ASSISTANT", agentId=agent_id)

    def people(change, role, name):
        return "Owner", {"change": change, "role": role, "count": 1, "members": [{"name": name}]}

    assert await changes(team.asker, session_id) == [
        people("ADDED", "ASK", "Ada"),
        people("ADDED", "POST", "Ben"),
        people("ADDED", "VIEW", "Cy"),
        people("ROLE", "POST", "Cy"),
        people("REMOVED", None, "Ben"),
        ("Owner", {"mode": "ASSISTANT"}),
        ("Owner", {"agentName": "Scout"}),
    ]
    assert (await owner.session(session_id))["preview"] is None
    await owner.ask("Hi", sessionId=session_id)
    (system, user) = model.requests[-1].messages
    assert system == ("system", "Be a scout.")
    assert user[1].endswith('<from>"Owner"</from>\n\nHi')


async def test_guests_learn_each_others_names_and_no_more(team):
    page = "nodes { role member { name externalId } } pageInfo { endCursor hasNextPage }"
    first = (await team.asker.session(team.session_id, f"participants(first: 3) {{ {page} }}"))[
        "participants"
    ]
    cursor = first["pageInfo"]["endCursor"]
    rest = await team.asker.session(
        team.session_id, f'participants(after: "{cursor}") {{ {page} }}'
    )
    assert (first["pageInfo"]["hasNextPage"], first["nodes"] + rest["participants"]["nodes"]) == (
        True,
        [
            {"role": "ASK", "member": {"name": "Owner", "externalId": None}},
            {"role": "ASK", "member": {"name": "Ada", "externalId": "id-Ada"}},
            {"role": "POST", "member": {"name": "Ben", "externalId": None}},
            {"role": "VIEW", "member": {"name": "Cy", "externalId": None}},
        ],
    )
    node = "query($id: ID!) { node(id: $id) { id } }"
    assert await team.asker.query(node, id=await id_of(team.poster)) is None


async def test_what_is_the_owners_is_forbidden_to_everyone_else(team):
    session_id, before = team.session_id, await team.owner.session(team.session_id)
    for client in (team.asker, team.poster, team.viewer):
        for request in (
            client.update_session(session_id, title="Mine"),
            client.update_session(session_id, mode="DISCUSSION"),
            client.update_session(session_id, approvalMode="AUTO"),
            client.update_session(session_id, archived=True),
            client.delete_session(session_id),
            add(client, session_id, client, "ASK"),
            remove(client, session_id, client),
        ):
            assert (await refused(request)).code == "FORBIDDEN"
    for request in (
        team.viewer.send("Hi", sessionId=session_id),
        team.poster.send("Hi", sessionId=session_id, ask=True),
        team.viewer.stop(session_id),
        team.poster.stop(session_id),
    ):
        assert (await refused(request)).code == "FORBIDDEN"
    assert await team.owner.session(session_id) == before


async def test_bad_invitations_are_refused_and_store_nothing(server, owner, monkeypatch):
    ada, ben = await owner.guest("ada"), await colleague(server)
    session_id = await owner.create_session()
    unknown = [{"memberId": "mem_unknown", "role": "ASK"}]
    await server.sql("UPDATE members SET status = 'SUSPENDED' WHERE name = 'Dee'")
    suspended = await server.sql("SELECT id FROM members WHERE name = 'Dee'")
    for invited, code in (
        (unknown, "NOT_FOUND"),
        ([{"memberId": suspended[0][0], "role": "ASK"}], "NOT_FOUND"),
        (await invitations(ada, ada), "VALIDATION_FAILED"),
        (await invitations(owner), "VALIDATION_FAILED"),
    ):
        assert (await refused(owner.create_session(invitations=invited))).code == code
    assert (await refused(add(owner, session_id, ada, note="a" * 501))).field == "note"
    assert (await refused(add(owner, session_id, owner))).field == "memberId"
    assert (await refused(remove(owner, session_id, owner))).field == "memberId"
    assert (await refused(owner.update_session(session_id, isSpace=True))).field == "isSpace"
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    assert (await refused(add(owner, run["session"]["id"], ada))).code == "INVALID_STATE"
    assert await listed(owner) == [session_id]
    assert await listed(ada) == []
    assert (await refused(ben.session(session_id))).code == "UNAUTHENTICATED"

    monkeypatch.setattr(participants, "MAX_PARTICIPANTS", 2)
    await add(owner, session_id, ada)
    assert (await refused(add(owner, session_id, await owner.guest()))).code == "LIMIT_EXCEEDED"


@pytest.mark.parametrize("transport", ["sse", "ws"])
async def test_someone_removed_is_sent_nothing_more_and_keeps_nothing(server, team, transport):
    owner, ada, session_id = team.owner, team.asker.using(transport=transport), team.session_id
    await owner.send("For you", sessionId=session_id, mentions=[await id_of(ada)])
    await owner.at_rest(session_id)
    async with ada.follow(session_id) as stream:
        await stream.until("UpToDate")
        await remove(owner, session_id, ada)
        await owner.ask("A secret", sessionId=session_id)
        assert (await refused(stream.next())).code == "NOT_FOUND"
    await jobs_done(server)
    assert (await ada.session(session_id), await listed(ada), await notices(ada)) == (None, [], [])
    assert (await refused(ada.send("Hi", sessionId=session_id))).code == "NOT_FOUND"
    await add(owner, session_id, ada)
    assert "A secret" in await ada.transcript(session_id)


async def test_a_send_that_races_a_removal_is_never_answered_after_it(server, team):
    owner, ada, session_id = team.owner, team.asker, team.session_id

    async def send():
        try:
            await ada.send("Hi", sessionId=session_id)
        except ApiError as error:
            assert error.code == "NOT_FOUND"

    for _ in range(5):
        await asyncio.gather(send(), remove(owner, session_id, ada), send(), send(), send())
        await owner.at_rest(session_id)
        assert (await changes(owner, session_id))[-1][1]["change"] == "REMOVED"
        ((said, removed),) = await server.sql(
            "SELECT max(position) FILTER (WHERE role = 'USER'), "
            "max(position) FILTER (WHERE role = 'SYSTEM') FROM messages"
        )
        assert (said or 0) < removed
        await add(owner, session_id, ada)


@pytest.mark.parametrize("demoted", [False, True])
async def test_all_that_was_under_way_in_someones_name_lapses(team, host, model, demoted):
    owner, ada, session_id = team.owner, team.asker, team.session_id
    await host.register(owner, "erase", "DESTRUCTIVE")
    await owner.update_session(session_id, agentId=await owner.create_agent())
    gate = Gate()
    model.script([Call("erase", {"by": "owner"})], [Call("erase", {"by": "ada"})], ["So", gate])
    await owner.ask("Erase", sessionId=session_id)
    await ada.ask("Erase", sessionId=session_id)
    ours, hers = await owner.approvals(session_id)
    assert (await refused(owner.decide(hers))).code == "FORBIDDEN"
    assert (await refused(ada.decide(ours))).code == "FORBIDDEN"
    await ada.send("Go on", sessionId=session_id)
    await gate.reached()
    await ada.send("Queued", sessionId=session_id)

    await (add(owner, session_id, ada, "POST") if demoted else remove(owner, session_id, ada))
    session = await owner.at_rest(session_id)
    assert (session["phase"], session["lastTurn"]["outcome"]) == ("PARKED", "CANCELLED")
    assert await owner.approvals(session_id) == [ours]
    assert "Queued" not in await owner.transcript(session_id)
    if demoted:
        assert (await ada.decide(hers))["state"] == "CLOSED"
    await owner.decide(ours)
    await owner.at_rest(session_id)
    assert host.ran == [("erase", {"by": "owner"})]


async def test_the_agent_is_switched_only_at_rest(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    first, second = await owner.create_agent("One"), await owner.create_agent("Two")
    await owner.update_agent(second, instructions="Newest.")
    gate = Gate()
    model.script([gate, Call("erase", {})])
    session_id = (await owner.send("Erase", agentId=first))["session"]["id"]
    for _ in ("running", "parked"):
        switch = owner.update_session(session_id, agentId=second)
        assert (await refused(switch)).code == "INVALID_STATE"
        gate.open()
        await owner.at_rest(session_id)
    await owner.stop(session_id)
    shown = "agentVersion agent { name }"
    assert await owner.update_session(session_id, shown, agentId=second) == {
        "agentVersion": 2,
        "agent": {"name": "Two"},
    }
    await owner.ask("Hi", sessionId=session_id)
    assert model.requests[-1].messages[0] == ("system", "Newest.")
    assert (await owner.update_session(session_id, shown, agentId=None))["agent"] is None


async def test_scopes_and_spaces(owner):
    ada, ben, cy, dee = [await owner.guest(name) for name in ("Ada", "Ben", "Cy", "Dee")]
    pair = await owner.create_session(invitations=await invitations(ada), isSpace=True)
    everyone = await invitations(ada, ben, cy, dee)
    crowd = await owner.create_session(invitations=everyone, mode="DISCUSSION")
    own = await ada.create_session()
    await owner.update_session(crowd, isSpace=True)
    direct = await owner.create_session(invitations=await invitations(ada), title="Direct")
    await owner.send("Welcome", sessionId=crowd)
    await mark(ada, pair)

    assert {scope: await listed(ada, scope=scope) for scope in SCOPES} == {
        "ALL": [direct, own, crowd, pair],
        "SPACES": [crowd, pair],
        "DIRECT": [direct, own],
        "UNREAD": [direct, crowd],
        "MINE": [own],
        "SHARED_WITH_ME": [direct, crowd, pair],
    }
    assert await listed(owner, scope="SPACES") == [crowd, pair]
    assert await listed(ada, search="dee") == [crowd]
    titles = await ada.query("{ sessions { nodes { displayTitle } } }")
    assert [row["displayTitle"] for row in titles["nodes"]] == [
        "Direct",
        None,
        "Owner, Ben, Cy +1",
        "Owner",
    ]

    async def space_for(client, *others):
        query = "query($ids: [ID!]!) { spaceFor(memberIds: $ids) { id } }"
        found = await client.query(query, ids=[await id_of(other) for other in others])
        return found and found["id"]

    assert await space_for(ada, owner) == await space_for(owner, ada, owner) == pair
    assert await space_for(ben, owner, ada, cy, dee) == crowd
    assert await space_for(owner, ada, ben) is await space_for(ben, owner) is None
    assert await space_for(owner, ben) is None
    await owner.update_session(pair, isSpace=False)
    assert (await space_for(ada, owner), await listed(ada, scope="SPACES")) == (None, [crowd])
