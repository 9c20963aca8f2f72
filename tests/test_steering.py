import asyncio

import pytest

from tests.support.client import ApiError, refused
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Cut, Gate, Refuse


async def retry(client, turn):
    return await client.mutate("retryTurn", "TurnIdInput", "turn { id }", turnId=turn["id"])


async def read_queue(client, session_id):
    return await client.mutate(
        "readQueuedMessages", "SessionIdInput", "session { phase }", sessionId=session_id
    )


async def texts_of_last_turn(client, session_id):
    await client.at_rest(session_id)
    turn = (await client.session(session_id, "lastTurn { messages { text } }"))["lastTurn"]
    return [message["text"] for message in turn["messages"]]


async def test_a_retry_goes_on_from_the_last_whole_step(owner, host, model):
    await host.register(owner, "save", "WRITE")
    model.script(["Saving.", Call("save", {})], *[["Half", Cut()]] * 4)
    agent_id = await owner.create_agent(automaticTools=["save"])
    failed = await owner.ask("Go", agentId=agent_id, model="openai:chosen")
    session_id = failed["sessionId"]
    assert await owner.transcript(session_id) == ["Go", "Saving.", "Half"]
    tries = await asyncio.gather(*(retry(owner, failed) for _ in range(3)), return_exceptions=True)
    assert [each.code for each in tries if isinstance(each, ApiError)] == ["INVALID_STATE"] * 2
    assert (await owner.at_rest(session_id))["lastTurn"]["outcome"] == "COMPLETED"
    assert await owner.transcript(session_id) == ["Go", "Saving.", DEFAULT_ANSWER]
    assert model.requests[-1].body == model.requests[1].body
    assert (len(host.calls), len(model.requests)) == (1, 6)


async def test_only_the_latest_failed_turn_of_an_open_session_is_retried(owner, model):
    agent_id = await owner.create_agent()
    model.script(Refuse(400), "Fine.", Refuse(400))
    older = await owner.ask("One", agentId=agent_id)
    session_id = older["sessionId"]
    completed = await owner.ask("Two", sessionId=session_id)
    for turn in (older, completed):
        assert (await refused(retry(owner, turn))).code == "INVALID_STATE"
    latest = await owner.ask("Three", sessionId=session_id)
    await owner.update_session(session_id, archived=True)
    assert (await refused(retry(owner, latest))).code == "INVALID_STATE"
    await owner.update_session(session_id, archived=False)
    await owner.update_agent(agent_id, status="INACTIVE")
    assert "not active" in (await refused(retry(owner, latest))).message
    assert len(model.requests) == 3


async def test_a_queued_message_is_read_at_the_next_step(owner, host, model):
    gate = Gate()
    await host.register(owner, "look", handler=held_at(gate))
    model.script(["Looking.", Call("look", {})])
    session_id = (await owner.send("Go", agentId=await owner.create_agent()))["session"]["id"]
    await gate.reached()
    assert (await owner.send("Also this", sessionId=session_id))["message"]["position"] is None
    gate.open()
    texts = await texts_of_last_turn(owner, session_id)
    assert texts == ["Go", "Looking.", "Also this", DEFAULT_ANSWER]
    _, second = model.requests
    assert (len(second.results), second.messages[-1]) == (1, ("user", "Also this"))


@pytest.mark.parametrize("asks", [True, False])
async def test_a_turn_about_to_finish_reads_the_queue_if_asked(owner, model, asks):
    gate = Gate()
    model.script([gate, "First."])
    session_id = (await owner.send("Go", agentId=await owner.create_agent()))["session"]["id"]
    await gate.reached()
    await read_queue(owner, session_id)  # with nothing queued, it asks for nothing
    await owner.send("Also this", sessionId=session_id)
    if asks:
        await read_queue(owner, session_id)
    gate.open()
    texts = await texts_of_last_turn(owner, session_id)
    assert texts == ["Go", "First."] * asks + ["Also this", DEFAULT_ANSWER]
    assert await read_queue(owner, session_id) == {"session": {"phase": "IDLE"}}
