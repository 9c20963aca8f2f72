import asyncio

import pytest

from tests.support.client import eventually, refused
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate

NUMBERED = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture
async def park(owner, host, model):
    """Makes a session that is parked on `count` destructive calls of one step."""
    await host.register(owner, "erase", "DESTRUCTIVE", inputSchema=NUMBERED)

    async def parked(count=1, client=owner, **agent):
        agent_id = await owner.create_agent(**agent)
        model.script([Call("erase", {"n": n}) for n in range(count)])
        turn = await client.ask("Erase", agentId=agent_id)
        assert turn["outcome"] == "PARKED"
        return turn["sessionId"], await client.approvals(turn["sessionId"])

    return parked


async def test_an_approved_call_runs_in_a_fresh_turn(subscriber, host, model, park):
    session_id, (approval,) = await park()
    session = await subscriber.session(
        session_id, "phase parkedOn openApprovals { decider { name } }"
    )
    assert session == {
        "phase": "PARKED",
        "parkedOn": ["APPROVALS"],
        "openApprovals": [{"decider": {"name": "Owner"}}],
    }
    assert host.ran == []
    async with subscriber.follow(session_id) as stream:
        await stream.until("UpToDate")
        assert (await subscriber.decide(approval))["state"] == "APPROVED"
        ended = await stream.until("TurnEnded")
    assert stream.kinds == [
        "ApprovalChanged",
        "TurnStarted",
        "SessionChanged",
        "ToolCallChanged",
        "ToolCallChanged",
        "MessageStored",
        "TurnEnded",
    ]
    assert [event["toolCall"]["state"] for event in stream.stored[3:5]] == ["RUNNING", "SUCCEEDED"]
    assert (ended["turn"]["outcome"], ended["session"]["phase"]) == ("COMPLETED", "IDLE")
    assert host.ran == [("erase", {"n": 0})]
    assert model.requests[-1].results == [("erase", '{"got":{"n":0}}')]


async def test_one_decision_sent_twice_at_once_runs_the_tool_once(owner, host, model, park):
    session_id, (approval,) = await park()
    decided = await asyncio.gather(*(owner.decide(approval) for _ in range(6)))
    await owner.at_rest(session_id)
    late = await owner.decide(approval, approve=False, reason="Too late")
    assert {each["state"] for each in [*decided, late]} == {"APPROVED"}
    assert (len(host.calls), len(model.requests)) == (1, 2)


async def test_each_call_of_a_step_gets_its_own_decision(owner, host, model, park):
    session_id, (first, second) = await park(2)
    await owner.decide(second, approve=False, reason="Not that one")
    assert (await owner.session(session_id))["phase"] == "PARKED"
    await owner.decide(first)
    await owner.at_rest(session_id)
    assert host.ran == [("erase", {"n": 0})]
    assert [call["state"] for call in await owner.calls(session_id)] == ["SUCCEEDED", "REJECTED"]
    assert "Not that one" in model.requests[-1].results[1][1]
    assert len(model.requests) == 2


async def test_edited_arguments_are_checked_run_and_told_to_the_model(owner, host, model, park):
    session_id, (approval,) = await park()
    error = await refused(owner.decide(approval, arguments={"n": "seven"}))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "arguments")
    assert (await owner.decide(approval, arguments={"n": 7}))["arguments"] == {"n": 7}
    await owner.at_rest(session_id)
    assert host.ran == [("erase", {"n": 7})]
    assert (await owner.calls(session_id))[0]["arguments"] == {"n": 7}
    assert 'changed the arguments to {"n":7}' in model.requests[-1].results[0][1]


async def test_nobody_else_can_decide(owner, host, park):
    guest = await owner.guest()
    session_id, (approval,) = await park(client=guest)
    assert (await refused(owner.decide(approval))).code == "NOT_FOUND"
    await guest.decide(approval)
    await guest.at_rest(session_id)
    assert len(host.calls) == 1


async def test_a_stop_closes_approvals_and_a_late_one_runs_nothing(owner, host, model, park):
    session_id, (first, second) = await park(2)
    await owner.decide(first)
    stopped = await owner.stop(session_id)
    assert (stopped["outcome"], stopped["session"]["phase"]) == ("STOPPED", "IDLE")
    assert stopped["session"]["lastTurn"]["outcome"] == "CANCELLED"
    assert (await owner.ask("Hello", sessionId=session_id))["text"] == DEFAULT_ANSWER
    assert (await owner.decide(second))["state"] == "CLOSED"
    assert [call["state"] for call in await owner.calls(session_id)] == ["CANCELLED"] * 2
    assert (host.ran, len(model.requests)) == ([], 2)


async def test_an_approval_expires_and_that_wakes_the_session(owner, host, model, park):
    session_id, (approval,) = await park(approvalTimeout=1)
    await model.wait_for_requests(2)
    assert (await owner.at_rest(session_id))["phase"] == "IDLE"
    assert (await owner.decide(approval))["state"] == "EXPIRED"
    assert "in time" in model.requests[-1].results[0][1]
    assert host.ran == []


async def test_a_message_is_answered_while_parked_and_the_result_comes_later(
    owner, host, model, park
):
    session_id, (approval,) = await park()
    turn = await owner.ask("What would that do?", sessionId=session_id)
    assert (turn["outcome"], (await owner.session(session_id))["phase"]) == ("COMPLETED", "PARKED")
    await owner.decide(approval)
    await owner.at_rest(session_id)
    pending, woken = model.requests[1:]
    assert pending.results == woken.results
    assert pending.results[0][1].startswith("Pending")
    sent_before = pending.body["messages"]
    assert woken.body["messages"][: len(sent_before)] == sent_before
    assert "SUCCEEDED" in woken.messages[-1][1]
    assert len(host.calls) == 1


async def test_a_message_declines_approvals_if_the_agent_says_so(owner, host, model, park):
    session_id, (approval,) = await park(declineApprovalsOnMessage=True)
    await owner.ask("Never mind", sessionId=session_id)
    assert (await owner.decide(approval))["state"] == "REJECTED"
    assert (await owner.session(session_id))["phase"] == "IDLE"
    assert "wrote a new message" in model.requests[-1].results[0][1]
    assert host.ran == []


async def test_a_decision_made_while_the_turn_runs_waits_for_its_end(owner, host, model):
    slow = Gate()
    await host.register(owner, "look", handler=held_at(slow))
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.script([Call("look", {}), Call("erase", {})])
    session_id = (await owner.send("Go", agentId=await owner.create_agent()))["session"]["id"]
    (approval,) = await eventually(lambda: owner.approvals(session_id))
    await slow.reached()
    await owner.decide(approval)
    assert [call["state"] for call in await owner.calls(session_id)] == ["RUNNING", "PENDING"]
    slow.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["text"] == DEFAULT_ANSWER
    assert [tool for tool, _ in host.ran] == ["look", "erase"]


async def test_an_approval_does_not_outlive_the_grant(owner, host, park):
    session_id, (approval,) = await park()
    agent = (await owner.session(session_id, "agent { id }"))["agent"]
    await owner.update_agent(agent["id"], toolGroups=[])
    await owner.decide(approval)
    await owner.at_rest(session_id)
    assert ((await owner.calls(session_id))[0]["state"], host.ran) == ("FAILED", [])


async def test_a_decision_is_not_read_with_a_message_in_mid_turn(owner, host, model, park):
    slow = Gate()
    await host.register(owner, "look", handler=held_at(slow))
    session_id, (approval,) = await park()
    model.script([Call("look", {})])
    async with owner.converse("Look first", sessionId=session_id) as stream:
        await slow.reached()
        await owner.decide(approval)
        await owner.send("And tell me", sessionId=session_id)
        slow.open()
        await stream.rest()
    assert {e["toolCall"]["name"] for e in stream.stored if "toolCall" in e} == {"look"}
    await owner.at_rest(session_id)
    assert [tool for tool, _ in host.ran] == ["look", "erase"]
