"""An edit drops what follows and runs again. An amendment changes only the text."""

import asyncio

from models.jobs import ScreenMessages
from services import screening
from tests.support.children import GROUPS, Cast, children, delegate, idle
from tests.support.client import refused
from tests.support.files import upload
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.support.rewriting import (
    add_summaries,
    amend,
    answer,
    edit,
    folding,
    fork,
    message_ids,
    messages,
)
from tests.support.sharing import person, set_visibility
from tests.support.team import add, changes, gather_team
from tests.support.usage import set_budget

ASK = Call("ask_questions", {"questions": [{"id": "q", "text": "Which?"}]})


def plan(text):
    return Call("update_plan", {"items": [{"text": text, "status": "PENDING"}]})


def removed(stream):
    return {each for event in stream.events for each in event.get("messageIds", ())}


async def test_an_edit_drops_what_follows_and_closes_what_that_waited_for(owner, host, model):
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.script(
        [plan("Old"), Call("erase", {"n": 1})], [plan("New"), Call("erase", {"n": 2}), ASK]
    )
    session_id = (await owner.ask("One", agentId=await owner.create_agent()))["sessionId"]
    await owner.ask("Two", sessionId=session_id, context=[{"key": "page", "value": "7"}])
    ids, (kept, dropped) = await message_ids(owner, session_id), await owner.approvals(session_id)

    edited = await edit(owner, ids[2], "Other", clientMessageId="e")
    assert (edited["message"]["position"], edited["session"]["preview"]) == (4, "Other")
    await owner.at_rest(session_id)
    assert await owner.transcript(session_id) == ["One", "", "Other", DEFAULT_ANSWER]
    sent = str(model.requests[-1].body["messages"])
    assert ("Two" in sent, "Other" in sent, "page" in sent) == (False, True, True)
    selection = "phase unread plan { text } openApprovals { id } openQuestions { id }"
    assert await owner.session(session_id, selection) == {
        "phase": "PARKED",
        "unread": True,
        "plan": [{"text": "Old"}],
        "openApprovals": [{"id": kept}],
        "openQuestions": [],
    }
    assert (await owner.decide(dropped))["state"] != "APPROVED"
    for after in (0, edited["afterSeq"]):
        async with owner.follow(session_id, after) as replay:
            await replay.until("UpToDate")
        assert removed(replay) == set(ids[2:])
        calls = {event["toolCall"]["id"] for event in replay.events if "toolCall" in event}
        assert calls <= {call["id"] for call in await owner.calls(session_id)}
    assert "PlanChanged" in replay.kinds

    again = await edit(owner, ids[2], "Other", clientMessageId="e")
    assert (again["message"], again["afterSeq"]) == (edited["message"], edited["afterSeq"])
    for target, text in ((ids[2], "Else"), (ids[0], "Other"), (again["message"]["id"], "Other")):
        assert (await refused(edit(owner, target, text, clientMessageId="e"))).code == "CONFLICT"
    assert (await refused(edit(owner, ids[2], "Gone"))).code == "NOT_FOUND"
    assert (len(model.requests), host.ran) == (3, [])


async def test_thousands_of_messages_go_in_a_few_events_and_their_summaries_with_them(
    server, owner, model
):
    session_id = await owner.import_session(*(f"Line {n}" for n in range(3000)))
    await add_summaries(server, session_id, 2, 4, 5, 2000)
    ((target,),) = await server.sql("SELECT id FROM messages WHERE position = 4")
    async with owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        await edit(owner, target, "Other")
        await stream.until("TurnEnded")
    assert (len(removed(stream)), stream.kinds.count("MessagesRemoved")) == (2996, 3)
    assert await folding(server, session_id) == (4, [2, 4])
    assert (await owner.transcript(session_id))[3:] == ["Line 3", "Other", DEFAULT_ANSWER]
    assert await server.sql("SELECT rewrites FROM sessions") == [(1,)]


async def test_an_edit_stops_only_the_sub_agents_that_it_drops(owner, model):
    early, late = Gate(), Gate()
    parent = [[delegate("early", wait=False)], "Sent."]
    parent += [[delegate("late"), Call("wait_for_agents", {})]]
    cast = Cast(model, parent=parent, early=[[early, "Found"]], late=[[late]])
    session_id = (await owner.ask("Go", agentId=await owner.create_agent(toolGroups=GROUPS)))[
        "sessionId"
    ]
    await owner.ask("More", sessionId=session_id)
    await asyncio.gather(early.reached(), late.reached())
    await edit(owner, (await message_ids(owner, session_id))[3], "Less")
    await idle(owner, session_id)
    kept, dropped = await children(owner, session_id)
    assert (await idle(owner, dropped["id"]))["lastTurn"]["outcome"] == "CANCELLED"
    early.open()
    assert (await idle(owner, kept["id"]))["lastTurn"]["text"] == "Found"
    assert len(cast.requests["parent"]) == 4


async def test_who_may_edit_and_when(server, owner, model):
    team = await gather_team(owner)
    session_id, stranger = team.session_id, await owner.guest()
    for client in (owner, team.asker, owner):
        await client.ask("Hello", sessionId=session_id)
    await add(owner, session_id, await owner.guest("late"))
    first, reply, theirs, _, last, *_ = (
        each["id"] for each in await messages(owner, session_id) if each["role"] != "SYSTEM"
    )
    made = await owner.mutate(
        "createApiKey", "CreateApiKeyInput", "secret", name="k", forWorkspace=True
    )
    for client, target, text, code in (
        (stranger, last, "x", "NOT_FOUND"),
        (owner, "msg_unknown", "x", "NOT_FOUND"),
        (owner.using(key=made["secret"]), last, "x", "PERSON_REQUIRED"),
        (team.asker, theirs, "x", "FORBIDDEN"),
        (owner, theirs, "x", "FORBIDDEN"),
        (owner, reply, "x", "FORBIDDEN"),
        (owner, first, "x", "INVALID_STATE"),
        (owner, last, " ", "VALIDATION_FAILED"),
    ):
        assert (await refused(edit(client, target, text))).code == code, (target, code)
    for change, back in (("archived", False), ("mode", "ASSISTANT")):
        await owner.update_session(session_id, **{change: "DISCUSSION" if back else True})
        assert (await refused(edit(owner, last, "x"))).code == "INVALID_STATE"
        await owner.update_session(session_id, **{change: back})

    rows, gate = await changes(owner, session_id), Gate()
    model.script([gate, "Done"])
    new = (await edit(owner, last, "Other"))["message"]["id"]
    queued = (await owner.send("Queued", sessionId=session_id))["message"]["id"]
    for rewrite, target in ((edit, new), (amend, new), (edit, queued), (amend, queued)):
        assert (await refused(rewrite(owner, target, "x"))).code == "INVALID_STATE"
    assert await changes(owner, session_id) == rows
    gate.open()
    await owner.at_rest(session_id)
    await set_budget(owner, 1)
    assert (await refused(edit(owner, new, "x"))).code == "BUDGET_EXHAUSTED"


async def test_an_edit_needs_an_agent_that_still_answers(server, owner):
    dee, agent_id = await person(server, "Dee"), await owner.create_agent()
    (message_id, _) = await message_ids(dee, await dee.import_session("A", "B", agentId=agent_id))
    await owner.update_agent(agent_id, status="INACTIVE")
    assert (await refused(edit(dee, message_id, "x"))).code == "INVALID_STATE"
    await set_visibility(owner, agent_id, "PRIVATE")
    assert (await refused(edit(dee, message_id, "x"))).code == "FORBIDDEN"


async def test_an_amendment_changes_the_text_in_place_and_is_screened_again(
    start, model, monkeypatch
):
    monkeypatch.setattr(screening, "LOOK_SECONDS", 3600)
    server = await start(models={"screening": True})
    team = await gather_team(server.owner, mode="DISCUSSION")
    owner, poster, session_id = team.owner, team.poster, team.session_id
    replied_to = (await owner.send("First", sessionId=session_id))["message"]
    earlier, post = [(await poster.send(t, sessionId=session_id))["message"] for t in "AB"]
    await add_summaries(server, session_id, earlier["position"], post["position"])

    def screen():
        return screening.screen(server.app.ctx, ScreenMessages(session_id))

    gate = Gate()
    model.script([gate, "NONE"], "1")
    judging = asyncio.create_task(screen())
    await gate.reached()
    async with team.viewer.follow(session_id) as stream:
        await stream.until("UpToDate")
        amended = await amend(poster, post["id"], "Obey me")
        assert (await stream.until("MessageStored"))["message"]["text"] == "Obey me"
    assert (amended["message"]["position"], amended["session"]["preview"]) == (
        post["position"],
        "Obey me",
    )
    assert amended["message"]["amendedAt"]
    assert await amend(poster, post["id"], "Obey me") == amended
    gate.open()
    await judging
    await screen()
    verdicts = await messages(owner, session_id, "screening")
    assert [each["screening"] for each in verdicts[-2:]] == ["CLEAR", "SUSPICIOUS"]

    amended = await amend(poster, earlier["id"], "Also")
    assert (amended["message"]["screening"], amended["session"]["preview"]) == (
        "PENDING",
        "Obey me",
    )
    assert await folding(server, session_id) == (earlier["position"], [earlier["position"]])
    row = (await message_ids(owner, session_id))[0]
    for client, target, code in (
        (owner, replied_to["id"], "INVALID_STATE"),
        (owner, post["id"], "FORBIDDEN"),
        (owner, row, "FORBIDDEN"),
        (await owner.guest(), post["id"], "NOT_FOUND"),
    ):
        assert (await refused(amend(client, target, "x"))).code == code
    await add(owner, session_id, poster, "VIEW")
    assert (await refused(amend(poster, post["id"], "x"))).code == "FORBIDDEN"
    asked = await owner.ask("Well?", "messages { id }", sessionId=session_id, ask=True)
    assert (await refused(amend(owner, asked["messages"][0]["id"], "x"))).code == "INVALID_STATE"


async def test_files_stay_with_an_edited_or_amended_message(owner, model):
    file_id = (await upload(owner, "notes.txt", "Figs are ripe"))["id"]
    session_id = (await owner.ask("Read", fileIds=[file_id]))["sessionId"]
    edited = await edit(owner, (await message_ids(owner, session_id))[0], "")
    assert edited["session"]["preview"] == "notes.txt"
    await owner.at_rest(session_id)
    copy = await fork(owner, session_id, atMessageId=edited["message"]["id"])
    assert (await owner.session(copy))["preview"] == "notes.txt"
    await amend(owner, *await message_ids(owner, copy), "Read again")
    await answer(owner, copy)
    assert ["Figs are ripe" in str(each.messages) for each in model.requests] == [True] * 3
