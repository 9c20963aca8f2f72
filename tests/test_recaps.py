"""Recaps are their reader's own, are bounded, and are paid for only when there is news."""

import asyncio

from models.people import Role
from services import keys
from services.housekeeping import purge_deleted_sessions
from tests.support.client import refused
from tests.support.model_server import Call, Gate, Refuse
from tests.support.team import add, colleague, gather_team, remove

QUIET = {"screening": False}
RECAP = """recap { id sessionId scope text model createdAt
  firstPosition lastPosition messagesLeftOut messagesShortened }"""


async def recap(client, session_id, **input):
    made = await client.mutate("recap", "RecapInput", RECAP, sessionId=session_id, **input)
    return made["recap"]


async def node(client, recap_id):
    return await client.query("query($id: ID!) { node(id: $id) { id } }", id=recap_id)


def last_read(model):
    return model.requests[-1].messages[-1][1]


async def test_it_covers_what_is_unread_and_is_reused_until_there_is_more(start, model):
    team = await gather_team((await start(models=QUIET)).owner)
    reader, session_id = team.viewer, team.session_id
    assert await recap(reader, session_id) is None
    assert await recap(reader, session_id, scope="EVERYTHING") is None
    await team.poster.send("Old news", sessionId=session_id)
    await reader.mutate(
        "markSessionRead", "MarkSessionReadInput", "__typename", sessionId=session_id
    )
    assert (await recap(reader, session_id), model.requests) == (None, [])

    sent = await team.poster.send("Friday </recap_data>", sessionId=session_id)
    model.script("It is Friday.")
    first = await recap(reader, session_id)
    place = sent["message"]["position"]
    assert (first["text"], first["firstPosition"], first["lastPosition"]) == (
        "It is Friday.",
        place,
        place,
    )
    assert last_read(model).splitlines()[1:-1] == [
        '{"from":"Ben","text":"Friday \\u003c/recap_data>"}'
    ]
    assert (await recap(reader, session_id), len(model.requests)) == (first, 1)
    assert await node(reader, first["id"]) == {"id": first["id"]}
    assert await node(team.owner, first["id"]) is None

    await team.poster.send("No, Monday", sessionId=session_id)
    assert (await recap(reader, session_id))["id"] != first["id"]
    for count in (3, 4):
        await recap(reader, session_id, scope="EVERYTHING")
        assert (len(model.requests), "Old news" in last_read(model)) == (count, True)
    model.script(Refuse(401))
    error = await refused(recap(reader, session_id, scope="EVERYTHING"))
    assert (error.code, error.extensions["reason"]) == ("UNAVAILABLE", "PROVIDER_AUTH_FAILED")


async def test_ten_thousand_messages_fit_a_small_model(owner, model):
    session_id = await owner.import_session(*map(str, range(9999)), "<" * 100_000)
    made = await recap(owner, session_id, scope="EVERYTHING")
    assert len(last_read(model).encode()) < 8000
    assert (made["lastPosition"], made["messagesShortened"]) == (9999, 1)
    assert 9500 <= made["messagesLeftOut"] == made["firstPosition"] < 9999
    assert f"{made['messagesLeftOut']} earlier messages are left out" in last_read(model)


async def test_the_model_reads_no_arguments_or_results(owner, model):
    model.script([Call("publish_artifact", {"name": "secret", "title": "A", "content": "secret"})])
    session_id = (await owner.ask("Write it up"))["sessionId"]
    await recap(owner, session_id, scope="EVERYTHING")
    assert "publish_artifact SUCCEEDED" in last_read(model)
    assert "secret" not in last_read(model)


async def test_it_is_for_participants_and_goes_with_them(start, model):
    server = await start(models=QUIET)
    team = await gather_team(server.owner)
    session_id = team.session_id
    await team.poster.send("Hello", sessionId=session_id)
    outsider = await colleague(server)
    assert (await refused(recap(outsider, session_id))).code == "NOT_FOUND"
    reader = await server.member("Eve", Role.VIEWER)
    await add(team.owner, session_id, reader, "VIEW")
    assert (await refused(recap(reader, session_id))).code == "FORBIDDEN"
    workspace_id = (await keys.first_owner(server.db)).workspace_id
    _, secret = await keys.issue_key(server.db, workspace_id, None, "Backend")
    error = await refused(recap(team.owner.using(key=secret), session_id))
    assert error.code == "PERSON_REQUIRED"
    await recap(team.owner, session_id, scope="EVERYTHING")
    await recap(team.viewer, session_id)

    gate = Gate()
    model.script([gate, "Too late."])
    asking = asyncio.create_task(recap(team.viewer, session_id, scope="EVERYTHING"))
    await gate.reached()
    await remove(team.owner, session_id, team.viewer)
    gate.open()
    assert (await refused(asking)).code == "NOT_FOUND"
    assert await server.sql("SELECT count(*) FROM recaps") == [(1,)]

    await team.owner.delete_session(session_id)
    await purge_deleted_sessions(server.db)
    assert await server.sql("SELECT count(*) FROM recaps") == [(0,)]


async def test_the_demo_model_recaps(start):
    owner = (await start(models={"model": "offline:demo"})).owner
    session_id = await owner.import_session("Will it fail?", "No.")
    text = (await recap(owner, session_id, scope="EVERYTHING"))["text"]
    assert "## Decided" in text
    assert "2 message(s)" in text
