"""`inboxChanged` for the many people of a shared session."""

import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest

from infra.database import Queries
from services import housekeeping
from services.authentication import Authenticator
from services.inbox import following
from tests.support.inbox import CHANGES, apply, jobs_done, mark, notices, sidebar
from tests.test_inbox import no_polling  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_polling")


async def guests(owner, count):
    """Clients, by their members' ids."""
    clients = [await owner.guest(f"guest-{n}", name=f"Guest {n}") for n in range(count)]
    viewer = "{ viewer { member { id } } }"
    return {(await client.query(viewer))["member"]["id"]: client for client in clients}


async def share(owner, member_ids, **input):
    invitations = [{"memberId": each, "role": "POST"} for each in member_ids]
    return await owner.create_session(mode="DISCUSSION", invitations=invitations, **input)


async def invite(owner, session_id, member_id, role="POST", **input):
    input |= {"sessionId": session_id, "memberId": member_id, "role": role}
    await owner.mutate("addParticipant", "AddParticipantInput", "session { id }", **input)


async def remove(owner, session_id, member_id):
    input = {"sessionId": session_id, "memberId": member_id}
    await owner.mutate("removeParticipant", "RemoveParticipantInput", "session { id }", **input)


async def batches_of(server, client):
    """A subscriber that takes nothing until it is asked to."""
    caller = await Authenticator(server.app.ctx).authenticate(client.headers["authorization"])
    return aclosing(server.app.ctx.ringer.inbox(caller))


async def test_everyones_sidebar_stays_right_on_two_servers_and_through_a_redis_restart(
    start, redis
):
    here, there = await start(redis_url=redis.url), await start(redis_url=redis.url)
    owner, people = there.owner, await guests(there.owner, 4)
    first, second, third, _ = people  # the last is never invited
    readers = [owner, *people.values()]
    readers[::2] = [each.using(url=here.owner.url, transport="ws") for each in readers[::2]]

    async def catch_up():
        await jobs_done(there)
        fresh = [await sidebar(reader) for reader in readers]
        assert shown != fresh
        for stream, own, right in zip(streams, shown, fresh, strict=True):
            while own != right:
                apply(own, await stream.next())

    async with AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(each.subscribe(CHANGES)) for each in readers]
        await asyncio.gather(*(stream.next() for stream in streams))
        shown = [await sidebar(reader) for reader in readers]

        space = await share(owner, [first, second], isSpace=True)
        chat, doomed, purged = [await share(owner, [first, second, third]) for _ in range(3)]
        await catch_up()
        await asyncio.gather(
            *(people[first].send(f"Post {n}", sessionId=space) for n in range(5)),
            people[third].send("Look", sessionId=chat, mentions=[second]),
            invite(owner, space, third, "VIEW", note="Welcome"),
            mark(people[second], doomed),
        )
        await catch_up()
        await remove(owner, chat, second)
        await owner.send("Without them", sessionId=chat)
        await invite(owner, space, first, "ASK")
        await catch_up()
        assert "Without them" not in str(streams[2].events)
        await invite(owner, chat, second)
        await owner.update_session(space, archived=True)
        await owner.delete_session(doomed)
        await catch_up()

        redis.stop()
        await remove(owner, space, second)
        await owner.update_session(space, archived=False)
        await invite(owner, space, second, note="Back")
        await people[first].send("While it was down", sessionId=chat)
        await remove(owner, chat, third)
        await owner.delete_session(purged)
        await housekeeping.purge_deleted_sessions(there.db)
        await jobs_done(there)
        redis.start()
        await catch_up()

        own = await readers[4].create_session()
        assert (await streams[4].next())["session"]["id"] == own
    assert [set(each["sessions"]) for each in shown] == [{space, chat}] * 3 + [{space}, set()]
    assert [row["body"] for row in await notices(people[second])] == ["Back", "Look"]


async def test_the_statements_of_a_round_do_not_grow_with_its_subscribers(
    server, owner, monkeypatch
):
    people, run, statements = await guests(owner, 40), Queries.all, []
    space = await share(owner, people, isSpace=True)
    await jobs_done(server)

    async def recording(self, statement, /, **params):
        if "FROM participants" in statement.bind(params)[0]:
            statements.append(statement)
        return await run(self, statement, **params)

    async def costs(count):
        async with AsyncExitStack() as stack:
            clients = list(people.values())[:count]
            streams = [await stack.enter_async_context(each.subscribe(CHANGES)) for each in clients]
            await asyncio.gather(*(stream.next() for stream in streams))
            statements.clear()
            await owner.send(f"To {count}", sessionId=space)
            rows = [(await stream.next())["session"] for stream in streams]
            assert {(row["unread"], row["myRole"]) for row in rows} == {(True, "POST")}
            assert rows[0]["displayTitle"].endswith(", Guest 1, Guest 2 +37")
            assert rows[1]["displayTitle"].endswith(", Guest 0, Guest 2 +37")
            return len(statements)

    monkeypatch.setattr(Queries, "all", recording)
    assert await costs(2) == await costs(40) > 0


async def test_idle_inboxes_are_read_again_in_one_statement(server, owner):
    await share(owner, people := await guests(owner, 3))
    await jobs_done(server)
    places, run, statements = [following.Place(each) for each in people], Queries.all, []
    for place in places:
        await following.first_batch(server.db, place)

    class Recording:
        async def all(self, statement, /, **params):
            statements.append(statement)
            return await run(server.db, statement, **params)

    assert await following.next_batches(Recording(), places) == {}
    assert len(statements) == 1


async def test_a_slow_subscriber_holds_up_nobody_and_gets_only_what_it_can_still_see(
    server, owner, monkeypatch
):
    monkeypatch.setattr(following, "ROWS_AT_ONCE", 2)
    slow, quick = people = await guests(owner, 2)
    lost, regained, *kept = [await share(owner, people) for _ in range(5)]
    await jobs_done(server)
    async with (
        await batches_of(server, people[slow]) as batches,
        people[quick].subscribe(CHANGES) as stream,
    ):
        await anext(batches), await stream.next()
        for session_id in (*kept, regained, lost):
            await owner.send("News", sessionId=session_id)
            assert (await stream.next())["session"]["id"] == session_id
        await remove(owner, regained, slow)
        await invite(owner, regained, slow)
        await jobs_done(server)
        changes = [*(await anext(batches)).changes]
        await remove(owner, lost, slow)  # while it is among what is yet to be sent
        while len(changes) < 8:
            changes += (await anext(batches)).changes
    told = [
        (each.session and each.session.id, each.removed_session_id, bool(each.notification))
        for each in changes
    ]
    assert told == [
        *((each, None, False) for each in kept),
        (None, lost, False),
        (None, regained, False),
        (regained, None, False),
        (None, None, True),
        (None, lost, False),
    ]


async def test_a_session_that_is_purged_before_its_signal_is_read_still_goes(
    server, owner, monkeypatch
):
    people = await guests(owner, 1)
    session_id, (guest,) = await share(owner, people), people.values()
    await jobs_done(server)

    async def after_a_purge(db, ids):
        await housekeeping.purge_deleted_sessions(db)
        return await following.people_in(db, ids)

    monkeypatch.setattr("subscriptions.rounds.people_in", after_a_purge)
    async with guest.subscribe(CHANGES) as stream:
        await stream.next()
        await owner.delete_session(session_id)
        assert (await stream.next())["removedSessionId"] == session_id
