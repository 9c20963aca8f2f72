"""A fork is an independent copy of a chat, as it was at one moment."""

import asyncio
import json
import re

import asyncpg

from services import copying
from services.housekeeping import purge_deleted_sessions
from tests.support.children import GROUPS, Cast, delegate, idle
from tests.support.client import CALL, eventually, refused
from tests.support.files import upload
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate, Think
from tests.support.rewriting import add_summaries, folding, fork, message_ids, messages
from tests.support.sharing import person, set_visibility
from tests.test_editing import plan

SETTINGS = "agent { id } agentVersion model approvalMode purpose metadata preview plan { text }"
LINEAGE = "title forkedFrom { id } forkedAtMessageId"


def publish(content):
    return Call("publish_artifact", {"name": "memo", "title": "Memo", "content": content})


def without_ids(request):
    return re.sub(r"(call|art)_[0-9a-f]{26}", "id", json.dumps(request.body["messages"]))


async def test_a_fork_reads_as_its_original_and_outlives_it(server, owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    agent_id = await owner.create_agent()
    session_id = await owner.create_session(
        agentId=agent_id, model="openai:other", approvalMode="AUTO", purpose="P", metadata={"a": 1}
    )
    model.script(
        [Think("Hm."), "First", plan("Old"), publish("v1"), Call("erase", {"z": 1, "a": 'é"'})],
        [plan("New"), publish("v2")],
    )
    await owner.ask("One", sessionId=session_id, clientMessageId="1")
    await owner.ask("Two", sessionId=session_id)
    await owner.decide(*await owner.approvals(session_id))  # so its result comes late
    await idle(owner, session_id)
    await owner.update_agent(agent_id, instructions="Newer")
    ids = await message_ids(owner, session_id)

    whole, part = await fork(owner, session_id), await fork(owner, session_id, atMessageId=ids[1])
    assert await owner.session(whole, SETTINGS) == await owner.session(session_id, SETTINGS)
    assert await owner.session(whole, f"{LINEAGE} phase unread usage {{ inputTokens }}") == {
        "title": "One (fork)",
        "forkedFrom": {"id": session_id},
        "forkedAtMessageId": ids[-1],
        "phase": "IDLE",
        "unread": False,
        "usage": {"inputTokens": 0},
    }
    copied = await messages(owner, whole, "id clientMessageId turn { usage { inputTokens } }")
    assert {(m["clientMessageId"], m["turn"]["usage"]["inputTokens"]) for m in copied} == {
        (None, 0)
    }
    assert not {m["id"] for m in copied} & set(ids)
    for each in (session_id, whole):
        await owner.ask("Three", sessionId=each)
    assert without_ids(model.requests[-1]) == without_ids(model.requests[-2])

    everything = f"""{SETTINGS} title forkedAtMessageId artifacts {{ nodes {{ id content }} }}
      messages {{ nodes {{ text parts {{ ... on ToolCall {{ {CALL} }} }} }} }}"""
    before = await owner.session(part, everything)
    assert (before["preview"], before["plan"]) == ("First", [{"text": "Old"}])
    (artifact,) = before["artifacts"]["nodes"]
    _, published, erased = await owner.calls(part)
    assert (artifact["content"], published["result"]) == ("v1", {"artifactId": artifact["id"]})
    assert erased["state"] == "SUCCEEDED"
    await owner.delete_session(session_id)
    await purge_deleted_sessions(server.db)
    assert await owner.session(part, everything) == before
    assert await owner.session(part, "forkedFrom { id }") == {"forkedFrom": None}
    assert (await owner.ask("On", sessionId=await fork(owner, part)))["outcome"] == "COMPLETED"


async def test_a_fork_mid_turn_is_one_snapshot_whose_open_calls_never_run(
    owner, host, model, monkeypatch
):
    gate = Gate()
    await host.register(owner, "note", "WRITE", held_at(gate))
    model.script([Call("note", {})])
    session_id = await owner.create_session(agentId=await owner.create_agent(), approvalMode="AUTO")
    await owner.send("One", sessionId=session_id)
    await gate.reached()
    await owner.send("Queued", sessionId=session_id)

    async def after_the_turn(*arguments):
        gate.open()
        await idle(owner, session_id)
        await copying.copy_transcript(*arguments)

    monkeypatch.setattr("services.forking.copy_transcript", after_the_turn)
    copy = await fork(owner, session_id)
    assert await owner.transcript(copy) == ["One", ""]
    assert [call["state"] for call in await owner.calls(copy)] == ["CANCELLED"]
    assert [call["state"] for call in await owner.calls(session_id)] == ["SUCCEEDED"]
    assert (await owner.ask("On", sessionId=copy))["text"] == DEFAULT_ANSWER
    assert (model.requests[-1].results, len(host.ran)) == ([("note", copying.UNFINISHED)], 1)


async def test_a_key_makes_one_fork_which_can_take_an_aside(server, owner, model):
    session_id = await owner.import_session(*"ABCDEF", title="T" * 500)
    await add_summaries(server, session_id, 2, 4, 5)
    at = (await message_ids(owner, session_id))[3]
    input = {"atMessageId": at, "aside": {"question": "Q", "answer": "R"}, "idempotencyKey": "k"}
    (copy,) = set(await asyncio.gather(*(fork(owner, session_id, **input) for _ in range(4))))
    rows = await messages(owner, copy, "position role text fromAside")
    assert [tuple(row.values()) for row in rows[3:]] == [
        (3, "ASSISTANT", "D", False),
        (4, "USER", "Q", True),
        (5, "ASSISTANT", "R", True),
    ]
    assert await folding(server, copy) == (4, [2, 4])
    assert await owner.session(copy, "title preview") == {
        "title": "T" * 493 + " (fork)",
        "preview": "R",
    }
    for code, wrong in (
        ("CONFLICT", {"idempotencyKey": "k"}),
        ("VALIDATION_FAILED", {"aside": {"question": " ", "answer": "R"}}),
        ("VALIDATION_FAILED", {"atMessageId": (await message_ids(owner, copy))[0]}),
    ):
        assert (await refused(fork(owner, session_id, **wrong))).code == code
    await owner.delete_session(session_id)
    assert (await fork(owner, session_id, **input), model.requests) == (copy, [])
    guest = await owner.guest()
    empty = await fork(guest, await guest.create_session(), idempotencyKey="k")
    assert await guest.session(empty, "title forkedAtMessageId") == {
        "title": None,
        "forkedAtMessageId": None,
    }


async def test_a_fork_is_its_starters_alone_and_hides_what_the_original_hid(
    server, owner, host, model
):
    await host.register(owner, "look")
    dee, agent_id = await person(server, "Dee"), await owner.create_agent(hideToolDetails=True)
    ada = await person(server, "Ada")
    session_id = await dee.create_session(
        agentId=agent_id, mode="DISCUSSION", invitations=[{"memberId": ada.id, "role": "ASK"}]
    )
    model.script([Call("look", {"q": "secret"})])
    await ada.ask("Hello", sessionId=session_id, ask=True, mentions=[dee.id])
    copy = await fork(dee, session_id)
    assert await dee.session(copy, "participantCount hasOthersWords mode") == {
        "participantCount": 1,
        "hasOthersWords": True,
        "mode": "UNDECIDED",
    }
    said = await messages(dee, copy, "text author { name } mentions { id }")
    assert {"text": "Hello", "author": {"name": "Ada"}, "mentions": []} in said
    assert [call["arguments"] for call in await dee.calls(copy)] == [None]
    assert await ada.session(copy) is None
    for client, code in ((ada, "FORBIDDEN"), (owner, "NOT_FOUND")):
        assert (await refused(fork(client, session_id))).code == code
    await set_visibility(owner, agent_id, "PRIVATE")
    assert (await refused(fork(dee, session_id))).code == "FORBIDDEN"


async def test_sub_agents_stay_with_the_original_and_only_chats_fork(owner, model):
    gate = Gate()
    Cast(model, parent=[[delegate("one")]], one=[[gate, "Found"]])
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await gate.reached()
    copy = await fork(owner, session_id)
    gate.open()
    await idle(owner, session_id)
    spawns = "parts { ... on ToolCall { state childSessionId } }"
    assert (await messages(owner, copy, spawns))[1:] == [
        {"parts": [{"state": "CANCELLED", "childSessionId": None}]}
    ]
    child = (await messages(owner, session_id, spawns))[1]["parts"][0]["childSessionId"]
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    for other in (child, run["session"]["id"]):
        assert (await refused(fork(owner, other))).code == "INVALID_STATE"


async def test_a_fork_outlasts_a_change_to_a_file_that_it_links(server, owner, database_url):
    file_id = (await upload(owner, "notes.txt", "Notes"))["id"]
    session_id = (await owner.ask("Read", fileIds=[file_id]))["sessionId"]
    sweep = await asyncpg.connect(database_url)
    await sweep.execute("BEGIN; UPDATE files SET check_at = NULL")
    forking = asyncio.create_task(
        owner.mutate("forkSession", "ForkSessionInput", "session { id }", sessionId=session_id)
    )
    blocked = """SELECT FROM pg_stat_activity WHERE datname = current_database()
        AND wait_event_type = 'Lock' AND query LIKE 'INSERT INTO file_links%'"""
    await eventually(lambda: server.sql(blocked))
    await sweep.execute("COMMIT")
    await sweep.close()
    fork_id = (await forking)["session"]["id"]
    assert await owner.transcript(fork_id) == await owner.transcript(session_id)
