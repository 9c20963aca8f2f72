"""Who is here and who is typing: on one server, across several, and in a crowd."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from infra.bus import Bus
from infra.tasks import Tasks
from models.people import Member, Role
from models.presence import Mark, Marks
from services.access import Caller
from subscriptions import rooms
from subscriptions.hub import Hub
from tests.support.client import refused
from tests.support.team import add, colleague, gather_team, id_of, remove

QUIET = {"screening": False}
WATCH = """subscription($id: ID!) {
  presenceChanged(sessionId: $id) { reset people { memberId name here typing } } }"""


def watch(client, session_id):
    return client.subscribe(WATCH, id=session_id)


def typing(client, session_id, **input):
    return client.mutate("setTyping", "SetTypingInput", "typing", sessionId=session_id, **input)


def states(frame):
    return {each["name"]: (each["here"], each["typing"]) for each in frame["people"]}


async def until(stream, name, *state):
    while states(await stream.next()).get(name) != state:
        pass


async def test_people_come_type_and_go(start, monkeypatch):
    monkeypatch.setattr(rooms, "TYPING_SECONDS", 3600)
    team = await gather_team((await start(models=QUIET)).owner)
    session_id, ben = team.session_id, team.poster
    assert await typing(ben, session_id) == {"typing": True}
    async with watch(team.viewer.using(transport="ws"), session_id) as stream:
        first = await stream.next()
        assert (first["reset"], states(first)) == (
            True,
            {"Ben": (False, True), "Cy": (True, False)},
        )
        async with watch(ben, session_id):
            person = {"memberId": await id_of(ben), "name": "Ben", "here": True, "typing": True}
            assert await stream.next() == {"reset": False, "people": [person]}
            async with watch(ben, session_id) as second_tab:
                await second_tab.next()
            await ben.send("Hello", sessionId=session_id)
            assert states(await stream.next()) == {"Ben": (True, False)}
            for is_typing in (True, False):
                await typing(ben, session_id, typing=is_typing)
                assert states(await stream.next()) == {"Ben": (True, is_typing)}
        assert states(await stream.next()) == {"Ben": (False, False)}


async def test_who_is_refused_and_how_the_stream_ends(start):
    server = await start(models=QUIET)
    team = await gather_team(server.owner)
    session_id, outsider = team.session_id, await colleague(server)
    assert (await refused(typing(team.viewer, session_id))).code == "FORBIDDEN"
    assert (await refused(typing(outsider, session_id))).code == "NOT_FOUND"
    async with watch(outsider, session_id) as stream:
        assert (await refused(stream.next())).code == "NOT_FOUND"

    await add(team.owner, session_id, outsider)
    async with AsyncExitStack() as stack:
        removed, revoked, staying = [
            await stack.enter_async_context(watch(client, session_id))
            for client in (team.asker, outsider, team.owner)
        ]
        for stream in (removed, revoked, staying):
            await stream.next()
        await remove(team.owner, session_id, team.asker)
        await server.sql(
            "UPDATE credentials SET revoked_at = now() WHERE member_id = $1", await id_of(outsider)
        )
        assert (await refused(removed.rest())).code == "NOT_FOUND"
        assert (await refused(revoked.rest())).code == "UNAUTHENTICATED"
        await until(staying, "Ada", False, False)
        await team.owner.update_session(session_id, archived=True)
        assert (await refused(typing(team.owner, session_id))).code == "INVALID_STATE"
        server.app.ctx.follower.close()
        assert (await refused(staying.rest())).code == "SHUTTING_DOWN"


async def test_it_crosses_servers_and_heals_after_redis_was_down(start, redis, monkeypatch):
    for name in ("RENEW_SECONDS", "HERE_SECONDS", "TYPING_SECONDS"):
        monkeypatch.setattr(rooms, name, 3600)
    a, b = [await start(models=QUIET, redis_url=redis.url) for _ in range(2)]
    team = await gather_team(a.owner)
    session_id = team.session_id
    async with watch(team.viewer, session_id) as stream:
        await stream.next()
        redis.stop()
        async with watch(team.poster.using(url=b.owner.url), session_id) as far:
            assert states(await far.next())["Ben"] == (True, False)
            redis.start()
            await until(stream, "Ben", True, False)
            await typing(team.poster.using(url=b.owner.url), session_id)
            await until(stream, "Ben", True, True)
            await team.poster.send("Hello", sessionId=session_id)
            await until(stream, "Ben", True, False)
        await until(stream, "Ben", False, False)


@pytest.fixture
async def board(monkeypatch):
    """Rooms with no database, and the bus that they listen to."""
    monkeypatch.setattr("subscriptions.hub.CHECK_SECONDS", 3600)
    monkeypatch.setattr(rooms, "EXPIRY_SECONDS", 0.01)
    monkeypatch.setattr(rooms, "MERGE_SECONDS", 0)
    async with Tasks() as tasks:
        bus = Bus("here")
        yield rooms.Rooms(Hub(None, bus, tasks, None), bus, tasks), bus


def person(number):
    return Member(id=f"mem_{number}", workspace_id="w", name=str(number), role=Role.GUEST)


async def test_typing_and_the_people_of_a_dead_server_expire(board, monkeypatch):
    presence, bus = board
    stream = presence.watch(Caller.of(person(0)), "s")
    await anext(stream)
    for seconds in (3600, 0.01):  # its last renewal
        monkeypatch.setattr(rooms, "TYPING_SECONDS", seconds)
        bus.deliver(Marks([Mark("s", "mem_1", "1", "dead", seconds)]))
        presence.set_typing("s", person(1), True)
        state = None
        while state != (seconds > 1, seconds > 1):
            (last,) = (await anext(stream))[-1].people
            state = (last.here, last.typing)
    await stream.aclose()
    assert (presence._marked, presence._rooms) == ({}, {})


async def test_a_crowd_shares_its_frames_and_a_change_names_one_person(board):
    presence, _ = board
    streams = [presence.watch(Caller.of(person(number)), "s") for number in range(500)]
    for people in (500, 1):
        frames = [frame for (frame,) in await asyncio.gather(*map(anext, streams))]
        assert (len(set(map(id, frames))), len(frames[0].people)) == (1, people)
        presence.set_typing("s", person(7), True)
    for stream in streams:
        await stream.aclose()
