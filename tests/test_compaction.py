"""Folding by itself: before the limit, after a refusal, in pieces, and when it cannot help."""

import json
import random
import re
from collections import deque
from itertools import pairwise

from engine.folding import Pieces, Unit
from engine.providers.base import Entry
from models.parts import TextPart
from tests.support.children import GROUPS, children, delegate, idle
from tests.support.compaction import (
    FOLLOW,
    SMALL,
    TOO_LONG,
    Narrow,
    chatter,
    finished,
    is_fold,
    model_input,
    sent,
    step_ids,
    summary,
)
from tests.support.model_server import DEFAULT_MODEL, Call, Gate, Refuse, Tokens

PAGE = "word " * 800


async def test_ten_thousand_messages_keep_answering_with_their_transcript_whole(start, model):
    server, narrow = await start(models=SMALL), Narrow(model)
    owner, texts = server.owner, chatter(10_000, words=1)
    session_id = await owner.import_session(*texts)
    for question in ("First?", "Second?"):
        assert (await owner.ask(question, sessionId=session_id))["text"] == "Noted."
    assert narrow.refused == []
    numbers = re.findall(r"Message (\d+):", narrow.folded + sent(narrow.asked[0]))
    assert numbers == [str(number) for number in range(10_000)]
    assert f"Summary {len(narrow.folds)}." in narrow.asked[0].messages[0][1]
    assert len(narrow.asked[1].messages) < 40
    assert await server.sql("SELECT count(*) FROM messages WHERE removed_at IS NULL") == [(10_004,)]
    assert await server.sql("SELECT count(*) FROM summaries") == [(len(narrow.folds),)]
    assert (await finished(owner, session_id))["automatic"] is True


async def test_folds_are_rare_keep_the_briefing_and_leave_prefixes_alone(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    session_id = await owner.create_session(context=[{"key": "page", "value": "orders"}])
    for _ in range(12):
        await owner.ask(PAGE, sessionId=session_id)
    said = [[json.dumps(each) for each in request.body["messages"]] for request in narrow.asked]
    breaks = [after for before, after in pairwise(said) if after[: len(before)] != before]
    assert len(breaks) == 2 and all("<summary>" in after[0] for after in breaks)
    assert len({json.dumps(request.body | {"messages": []}) for request in narrow.asked}) == 1
    for request in narrow.asked:
        assert (sent(request).count("Today is"), sent(request).count("orders")) == (1, 1)
    async with owner.subscribe(FOLLOW, id=session_id, after=0) as stream:
        assert (await stream.until("Notice"))["code"] == "COMPACTING"


async def test_reported_usage_corrects_the_estimate(start, model):
    owner = (await start(models=SMALL | {"utility_model": "openai:other"})).owner
    narrow, session_id = Narrow(model, bytes_a_token=2), await owner.create_session()
    for _ in range(5):
        assert (await owner.ask(PAGE, sessionId=session_id))["outcome"] == "COMPLETED"
    assert narrow.folds and narrow.refused == []


async def test_a_refusal_folds_in_pieces_that_fit_an_unknown_smaller_summariser(start, model):
    owner = (await start(models={"utility_model": "openai:tiny"})).owner
    narrow, session_id = Narrow(model, tiny=1200), await owner.import_session(*chatter(800))
    turn = await owner.ask("Well?", sessionId=session_id)
    assert (turn["outcome"], turn["text"]) == ("COMPLETED", "Noted.")
    assert [request.model for request in narrow.refused] == ["test-model", "tiny"]
    assert len(re.findall(r"Message \d+:", narrow.folded + sent(narrow.asked[0]))) == 800


async def test_a_huge_message_or_result_is_folded_and_calls_keep_their_results(start, model, host):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)

    async def much(call, _):
        return f"{call.arguments['n']}-begins " + "data " * 5000 + f"{call.arguments['n']}-ends"

    await host.register(owner, "look", handler=much)
    turn = await owner.ask(
        "Öpening " + "é" * 40_000 + " closing", agentId=await owner.create_agent()
    )
    assert turn["outcome"] == "COMPLETED"
    assert narrow.folded.count("é") == 40_000 and "closing" in narrow.folded

    narrow.steps.append([Call("look", {"n": "a"}), Call("look", {"n": "b"})])
    assert (await owner.ask("Look", sessionId=turn["sessionId"]))["outcome"] == "COMPLETED"
    assert all(mark in narrow.folded for mark in ("a-begins", "a-ends", "b-begins", "b-ends"))
    assert narrow.asked[-1].results == [] and "Today is" in sent(narrow.asked[-1])
    assert (await owner.ask("Hi", sessionId=turn["sessionId"]))["text"] == "Noted."
    assert narrow.refused == []


async def test_folding_that_frees_no_room_fails_the_turn(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    narrow.steps += [[Call("read_context", {}), Tokens(input=20_000)]] * 10
    turn = await owner.ask("Go", sessionId=await owner.import_session(*chatter(60)))
    assert turn["error"]["code"] == "CONTEXT_TOO_LONG" and "20,000" in turn["error"]["message"]
    assert len(narrow.folds) == 3

    model.answer_with(lambda request: "Short." if is_fold(request) else TOO_LONG)
    for session_id in (await owner.import_session(*chatter(60)), await owner.create_session()):
        before = len(model.requests)
        turn = await owner.ask("Go", sessionId=session_id)
        assert "frees no more room" in turn["error"]["message"]
        assert len(model.requests) - before <= 7


async def test_instructions_that_cannot_fit_cost_the_session_nothing(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    agent_id = await owner.create_agent(instructions=PAGE * 10)
    turn = await owner.ask(
        "Go", sessionId=await owner.import_session(*chatter(9), agentId=agent_id)
    )
    assert (turn["error"]["code"], narrow.folds) == ("CONTEXT_TOO_LONG", [])


async def test_a_failed_or_stopped_fold_keeps_its_pieces_and_goes_on_later(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    session_id, gate = await owner.import_session(*chatter(800)), Gate()
    narrow.summaries += ["One.", Refuse(400, "Out of order."), "Two.", [gate]]
    error = (await owner.ask("Go", sessionId=session_id))["error"]
    assert (error["code"], error["retryable"]) == ("COMPACTION_FAILED", True)
    assert DEFAULT_MODEL in error["message"] and "Out of order." in error["message"]
    assert (await finished(owner, session_id))["error"] == error

    await owner.send("Again", sessionId=session_id)
    await gate.reached()
    await owner.stop(session_id)
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == "CANCELLED"
    assert (await summary(owner, session_id))["text"] == "Two."
    assert (await owner.ask("Once more", sessionId=session_id))["outcome"] == "COMPLETED"
    assert narrow.folded.count("Message 0:") == 1


async def test_a_fold_is_held_to_the_agents_budget(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    agent_id = await owner.create_agent(tokenBudget=200)
    session_id = await owner.import_session(*chatter(800), agentId=agent_id)
    assert (await owner.ask("Go", sessionId=session_id))["error"]["code"] == "TOKEN_BUDGET_REACHED"
    assert (len(narrow.folds), narrow.asked) == (2, [])


async def test_a_forked_sub_agent_starts_from_the_summary_and_folds_by_itself(start, model):
    owner, narrow = (await start(models=SMALL)).owner, Narrow(model)
    agent_id = await owner.create_agent(toolGroups=GROUPS)
    session_id = await owner.import_session(*chatter(500), agentId=agent_id)
    narrow.steps += [
        delegate("Dig", context="fork"),
        ["word " * 6000, Call("read_context", {})],
        "Dug.",
    ]
    await owner.send("Go", sessionId=session_id)
    await idle(owner, session_id)
    parent, first, second, last = narrow.asked
    assert "<summary>" in parent.messages[0][1]
    assert first.body["messages"][:-1] == parent.body["messages"]
    assert first.body["tools"] == parent.body["tools"]
    assert second.messages[0] != parent.messages[0] == last.messages[0]
    assert "Dug." in sent(last)
    (child,) = await children(owner, session_id)
    bodies = [(await model_input(owner, id))["body"] for id in await step_ids(owner, child["id"])]
    assert bodies == [first.body, second.body]


def test_pieces_fit_and_hold_every_character_once():
    for seed in range(40):
        choose = random.Random(seed)
        sizes = [choose.choice([1, 30, 400, 3000]) for _ in range(choose.randint(1, 12))]
        units = [Unit(n + 1, [Entry("user", [TextPart("語" * s)])]) for n, s in enumerate(sizes)]
        pieces, seen, untils = Pieces("", deque(units)), 0, []
        while pieces.units:
            room = choose.randint(1500, 5000)
            piece = pieces.next(room)
            assert len(piece.data.encode()) <= room + len("<fold_data>\n\n</fold_data>")
            seen += piece.data.count("語")
            if piece.until:
                untils.append(piece.until)
                assert seen == sum(sizes[: piece.until])
            pieces.done(piece, "s" * choose.randint(1, 600))
        assert untils == sorted(set(untils)) and untils[-1] == len(sizes)
