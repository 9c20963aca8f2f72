"""Single interleavings of inputs, crashes and lost answers that are easy to get wrong."""

import pytest

from tests.support.model_server import Call, Cut
from tests.support.turn_rig import Rig


@pytest.fixture
async def rig(start, model, host, monkeypatch):
    built = await Rig.build(start, model, host, monkeypatch)
    await built.open_session(agentId=await built.owner.create_agent(), approvalMode="AUTO")
    return built


async def say(rig, text, **input):
    await rig.owner.send(text, sessionId=rig.session_id, **input)
    await rig.settle()


async def answer(rig, *steps):
    rig.answer(*steps)
    await rig.settle()


async def test_an_empty_step_whose_commit_is_tried_again_counts_once(rig):
    await say(rig, "One")
    await say(rig, "Two")
    await rig.owner.mutate(
        "readQueuedMessages", "SessionIdInput", "session { id }", sessionId=rig.session_id
    )
    await answer(rig, Cut())  # so that no event comes between the step's start and its end
    rig.lose_answer()
    await answer(rig)
    await answer(rig, "Both answered")
    assert await rig.owner.transcript(rig.session_id) == ["One", "Two", "Both answered"]
    assert await rig.sql("SELECT steps FROM turns WHERE session_id = $1") == [(2,)]


async def test_the_step_after_a_crash_in_a_write_reads_the_queue(rig):
    await say(rig, "One")
    await answer(rig, Call("note", {"n": 1}))
    await say(rig, "Two")
    rig.crash()
    await rig.recover()
    await rig.settle()
    assert rig.model.requests[-1].messages[-1] == ("user", "Two")
    await answer(rig, "Both answered")
    assert await rig.owner.transcript(rig.session_id) == ["One", "", "Two", "Both answered"]
    assert rig.host.ran == [("note", {"n": 1})]
