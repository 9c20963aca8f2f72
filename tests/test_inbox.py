"""Read marks, counts and `inboxChanged`."""

import asyncio
from datetime import timedelta

import pytest

from models.base import now
from models.people import Role
from services import housekeeping
from tests.support.client import refused
from tests.support.inbox import (
    CHANGES,
    apply,
    fail_a_run,
    inbox,
    jobs_done,
    mark,
    notices,
    sidebar,
)
from tests.support.model_server import Gate
from tests.test_questions import ASK


@pytest.fixture
def no_polling(monkeypatch):
    monkeypatch.setattr("subscriptions.bells.REREAD_SECONDS", 3600)
    monkeypatch.setattr("subscriptions.bells.MERGE_SECONDS", 0.01)


async def listed(client, **filter):
    query = """query($filter: SessionFilter) {
      sessions(filter: $filter, orderBy: LAST_ACTIVITY) { nodes { id } } }"""
    return [row["id"] for row in (await client.query(query, filter=filter))["nodes"]]


async def make_key(owner, **input):
    selection = "secret apiKey { id }"
    return await owner.mutate("createApiKey", "CreateApiKeyInput", selection, name="K", **input)


async def test_an_answer_is_unread_until_the_mark_passes_it(owner, model):
    first, second = [(await owner.ask("Hi"))["sessionId"] for _ in range(2)]
    assert await listed(owner, unread=True) == [second, first]
    assert (await inbox(owner))["attentionCount"] == 2

    assert await mark(owner, first, throughPosition=0)
    assert not await mark(owner, first, throughPosition=2**31 - 1)
    assert not await mark(owner, first, throughPosition=0)
    assert await listed(owner) == [second, first]
    assert (await listed(owner, unread=True), await listed(owner, unread=False)) == (
        [second],
        [first],
    )

    model.script([gate := Gate(), "Done"])
    await owner.send("Mine", sessionId=first)
    assert await owner.session(first, "unread") == {"unread": False}
    gate.open()
    await owner.at_rest(first)
    assert await owner.session(first, "unread") == {"unread": True}
    assert not await mark(owner, first)
    assert (await inbox(owner))["attentionCount"] == 1


async def test_imports_runs_and_archived_or_deleted_chats_ask_for_no_attention(owner):
    imported = await owner.import_session("Hi", "Hello")
    await owner.update_session(imported, title="Renamed")
    await owner.create_session()
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    assert await owner.session(run["session"]["id"], "unread") == {"unread": False}
    await owner.delete_session((await owner.ask("Hi"))["sessionId"])
    chat = (await owner.ask("Hi"))["sessionId"]
    assert await owner.update_session(chat, "unread", archived=True) == {"unread": False}
    assert (await inbox(owner))["attentionCount"] == 0
    assert await owner.update_session(chat, "unread", archived=False) == {"unread": True}
    assert (await inbox(owner))["attentionCount"] == 1


async def test_an_inbox_is_its_persons_alone(server, owner):
    guest, member = await owner.guest(), await server.member("Member", Role.ADMIN)
    backend = owner.using(key=(await make_key(owner, forWorkspace=True))["secret"])
    session_id = (await guest.ask("Hi"))["sessionId"]
    own = await inbox(guest)
    assert (own["attentionCount"], (await inbox(member))["attentionCount"]) == (1, 0)
    node = "query($id: ID!) { node(id: $id) { ... on Inbox { attentionCount } } }"
    assert await guest.query(node, id=own["id"]) == {"attentionCount": 1}
    assert [await other.query(node, id=own["id"]) for other in (member, backend)] == [None, None]
    assert (await refused(mark(member, session_id))).code == "NOT_FOUND"
    assert (await refused(mark(guest, session_id, throughPosition=-1))).field == "throughPosition"
    async with backend.subscribe(CHANGES) as stream:
        for request in (
            stream.next(),
            inbox(backend),
            mark(backend, session_id),
            backend.query("{ viewer { notificationSettings { emailAddress } } }"),
            backend.query("mutation { markAllNotificationsRead { inbox { id } } }"),
        ):
            assert (await refused(request)).code == "PERSON_REQUIRED"


async def test_the_count_stops_at_its_limit(server, owner):
    session_id = (await owner.ask("Hi"))["sessionId"]
    await server.sql(
        """WITH copies AS (
             INSERT INTO sessions SELECT (jsonb_populate_record(s, jsonb_build_object('id', n))).*
             FROM sessions s, generate_series(1, 10000) n RETURNING id)
           INSERT INTO participants
           SELECT (jsonb_populate_record(p, jsonb_build_object('session_id', copies.id))).*
           FROM participants p, copies WHERE p.session_id = $1""",
        session_id,
    )
    assert (await inbox(owner))["attentionCount"] == 9999


async def test_each_change_is_pushed_once(no_polling, subscriber, model):
    await subscriber.ask("Before")
    guest = await subscriber.guest()
    async with subscriber.subscribe(CHANGES) as stream:
        first = await stream.next()
        assert first.pop("inbox")["attentionCount"] == 1
        assert set(first.values()) == {None}
        await guest.ask("Not mine")
        await subscriber.run(await subscriber.run_routine(await subscriber.create_routine()))

        async def pushed():
            change = await stream.next()
            row = change["session"]
            return row["id"], row["phase"], row["unread"], change["inbox"]["attentionCount"]

        session_id = await subscriber.create_session()
        assert await pushed() == (session_id, "IDLE", False, 1)
        model.script([gate := Gate(), "Done"])
        await subscriber.send("Hi", sessionId=session_id)
        assert await pushed() == (session_id, "RUNNING", False, 1)
        gate.open()
        assert await pushed() == (session_id, "IDLE", True, 2)
        await mark(subscriber, session_id)
        assert await pushed() == (session_id, "IDLE", False, 1)
        await subscriber.delete_session(session_id)
        assert (await stream.next())["removedSessionId"] == session_id


async def test_a_sidebar_stays_right_through_a_burst_and_a_redis_restart(
    no_polling, start, redis, model
):
    here, there = await start(redis_url=redis.url), await start(redis_url=redis.url)
    writer = there.owner
    chats = [(await writer.ask(f"Chat {n}"))["sessionId"] for n in range(6)]
    doomed_run = await fail_a_run(writer, model)
    await jobs_done(there)

    async def catch_up():
        await jobs_done(there)
        fresh = await sidebar(writer)
        assert shown != fresh
        while shown != fresh:
            apply(shown, await stream.next())

    async with here.owner.subscribe(CHANGES) as stream:
        await stream.next()
        shown = await sidebar(here.owner)
        await asyncio.gather(
            *(writer.ask(f"New {n}") for n in range(10)),
            writer.ask("More", sessionId=chats[0]),
            writer.update_session(chats[1], archived=True),
            writer.delete_session(chats[2]),
            mark(writer, chats[3]),
        )
        await fail_a_run(writer, model, "Second")
        await catch_up()

        redis.stop()
        await writer.query("mutation { markAllNotificationsRead { inbox { id } } }")
        model.script(ASK)
        await writer.ask("Ask me")
        await writer.update_session(chats[4], title="While it was down")
        await writer.delete_session(chats[5])
        await writer.delete_session(doomed_run["session"]["id"])
        await housekeeping.purge_deleted_sessions(there.db)
        await jobs_done(there)
        redis.start()
        await catch_up()
    assert [row["title"] for row in await notices(writer)] == ["Ask me", "Second"]


async def test_a_change_that_commits_late_is_still_pushed(no_polling, server, owner):
    slow = await owner.create_session()
    async with owner.subscribe(CHANGES) as stream:
        await stream.next()
        stamp = await server.sql("SELECT clock_timestamp()")
        await owner.create_session()
        await stream.next()
        await server.sql(
            "UPDATE participants SET changed_at = $1 WHERE session_id = $2", *stamp[0], slow
        )
        await owner.create_session()
        assert (await stream.next())["session"]["id"] == slow


async def test_revocation_and_expiry_end_the_stream(server, owner, monkeypatch):
    made = await make_key(owner)
    personal, guest = owner.using(key=made["secret"]), await owner.guest()
    async with personal.subscribe(CHANGES) as revoked, guest.subscribe(CHANGES) as expiring:
        await revoked.next(), await expiring.next()
        key_id = made["apiKey"]["id"]
        await owner.mutate("revokeApiKey", "ApiKeyIdInput", "apiKey { id }", apiKeyId=key_id)
        monkeypatch.setattr("subscriptions.bells.now", lambda: now() + timedelta(hours=2))
        assert (await refused(revoked.next())).code == "UNAUTHENTICATED"
        assert (await refused(expiring.next())).code == "TOKEN_EXPIRED"
