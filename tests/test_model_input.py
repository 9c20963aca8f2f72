"""`historyWindow`, and each step's request built again."""

import re

import pytest

from tests.support.children import GROUPS, delegate, idle
from tests.support.client import refused
from tests.support.compaction import Narrow, compact, model_input, sent, step_ids
from tests.support.files import attach, png
from tests.support.model_server import API_KEY, Call, Think
from tests.support.team import add


def words(request):
    return [text.rpartition("</situation>")[2].strip() for _, text in request.messages]


async def assert_rebuilt(client, session_id, requests):
    inputs = [await model_input(client, id) for id in await step_ids(client, session_id)]
    assert [each["body"] for each in inputs] == [request.body for request in requests]
    return inputs


@pytest.mark.parametrize(
    ("name", "wire"),
    [("openai:m", "chat"), ("openai-responses:m", "responses"), ("anthropic:m", "anthropic")],
)
async def test_the_rebuilt_body_is_what_was_sent(server, owner, model, host, name, wire):
    narrow = Narrow(model)
    await host.register(owner, "erase", "DESTRUCTIVE")
    agent_id = await owner.create_agent(model=name, instructions="Be kind.", maxOutputTokens=900)
    narrow.steps += [[Think("Hm."), "Looking.", Call("read_context", {})], Call("erase", {"n": 1})]
    session_id = (await owner.ask("Go", agentId=agent_id))["sessionId"]
    await owner.ask("Meanwhile", sessionId=session_id)
    await compact(owner, session_id)
    await owner.ask("Still there?", sessionId=session_id)
    await owner.decide(*await owner.approvals(session_id), arguments={"n": 2})
    await owner.at_rest(session_id)
    await host.register(owner, "look")
    await owner.ask("More tools", sessionId=session_id)
    await owner.update_session(session_id, agentId=await owner.create_agent("Other", model=name))
    await owner.ask("Another agent", sessionId=session_id)
    await compact(owner, session_id)

    inputs = await assert_rebuilt(owner, session_id, narrow.asked)
    assert {(each["model"], each["format"]) for each in inputs} == {(name, wire)}
    assert API_KEY not in str(inputs)
    assert await server.sql("SELECT count(*), count(tools) FROM step_inputs") == [(7, 2)]


async def test_a_document_is_in_the_input_and_the_fold_and_a_picture_is_left_out(owner, model):
    narrow, files = Narrow(model), [("notes.txt", "The code is 4711."), ("dot.png", png())]
    for name in ("openai:m", "openai-responses:m", "anthropic:m"):
        session_id = (await attach(owner, *files, model=name))["sessionId"]
        shown = str(await model_input(owner, *await step_ids(owner, session_id)))
        encoded = re.search(r"[\w+/]{200,}", sent(narrow.asked[-1]))[0]
        assert "4711" in shown and "left out here" in shown and encoded[:50] not in shown
    await compact(owner, session_id)
    assert "The code is 4711." in narrow.folded and "dot.png" in narrow.folded


async def test_who_may_read_an_input(server, owner):
    guest, member = await owner.guest(), await server.member("Bo", "MEMBER")
    for input in ({}, {"agentId": await owner.create_agent(instructions="Secret")}):
        (step,) = await step_ids(guest, (await guest.ask("Hi", **input))["sessionId"])
        assert (await refused(model_input(guest, step))).code == "FORBIDDEN"
        assert await model_input(owner, step) is await model_input(owner, "msg_none") is None
    session_id = await owner.import_session("Hi", "Imported")
    await owner.ask("Hi", sessionId=session_id)
    await add(owner, session_id, member)
    imported, step = await step_ids(owner, session_id)
    assert await model_input(owner, imported) is None
    assert (await model_input(owner, step))["format"] == "chat"
    assert (await refused(model_input(member, step))).code == "FORBIDDEN"


async def test_an_input_gives_away_no_hidden_result_or_routine(server, owner, model):
    member = await server.member("Bo", "MEMBER")
    model.script(Call("read_context", {}))
    turn = await member.ask("Hi", agentId=await owner.create_agent(hideToolDetails=True))
    await member.update_session(turn["sessionId"], agentId=None)
    await member.ask("Hi", sessionId=turn["sessionId"])
    last = (await step_ids(member, turn["sessionId"]))[-1]
    assert "hidden" in (await refused(model_input(member, last))).message

    admin, grant = await server.member("Cy", "ADMIN"), f"routine:{await owner.create_routine()}"
    session_id = await owner.create_session(
        agentId=await owner.create_agent("B", toolGroups=[grant])
    )
    await add(owner, session_id, admin)
    for client in (owner, admin):
        await client.ask("Hi", sessionId=session_id, ask=True)
    own, theirs = await step_ids(owner, session_id)
    assert await model_input(owner, own)
    assert "routines" in (await refused(model_input(owner, theirs))).message


async def test_a_window_replays_questions_and_answers_and_the_current_exchange(owner, model, host):
    narrow = Narrow(model)
    await host.register(owner, "erase", "DESTRUCTIVE")
    agent_id = await owner.create_agent(historyWindow=1)
    session_id = await owner.import_session("Q0", "A0", "Q1", "A1", agentId=agent_id)
    narrow.steps += [["Looking.", Call("read_context", {})], "A2", Call("erase", {}), "A4", "A3"]
    await owner.ask("Q2", sessionId=session_id)
    assert words(narrow.asked[-1]) == ["Q1", "A1", "Q2", "Looking."]
    await owner.ask("Q3", sessionId=session_id)
    assert (words(narrow.asked[-1]), narrow.asked[-1].results) == (["Q2", "A2", "Q3"], [])
    await owner.ask("Q4", sessionId=session_id)
    await owner.decide(*await owner.approvals(session_id))
    await owner.at_rest(session_id)
    assert words(narrow.asked[-1])[:5] == ["Q2", "A2", "Q3", "Q4", "A4"]
    assert "<tool_result>" in sent(narrow.asked[-1])

    await compact(owner, session_id)
    narrow.steps.append("A5")
    await owner.ask("Q5", sessionId=session_id)
    assert "Summary 1." in sent(narrow.asked[-1])
    await owner.ask("Q6", sessionId=session_id)
    assert words(narrow.asked[-1]) == ["Q5", "A5", "Q6"] and "Today is" in sent(narrow.asked[-1])
    inputs = [await model_input(owner, id) for id in (await step_ids(owner, session_id))[2:]]
    assert [each["body"] for each in inputs] == [request.body for request in narrow.asked]


async def test_a_window_of_none_its_limits_and_a_forked_sub_agent(owner, model):
    narrow = Narrow(model)
    agent_id = await owner.create_agent(historyWindow=0, toolGroups=GROUPS)
    session_id = await owner.import_session("Q0", "A0", agentId=agent_id)
    narrow.steps.append(delegate("Dig", context="fork"))
    await owner.send("Q1", sessionId=session_id)
    await idle(owner, session_id)
    parent, child, resumed = narrow.asked
    assert words(parent) == words(resumed) == ["Q1"] and len(resumed.results) == 1
    assert child.body["messages"][:-1] == parent.body["messages"]

    for window in (-1, 51):
        error = await refused(owner.update_agent(agent_id, historyWindow=window))
        assert error.code == "VALIDATION_FAILED"
    cleared = await owner.update_agent(agent_id, "historyWindow", historyWindow=None)
    assert cleared == {"historyWindow": None}
