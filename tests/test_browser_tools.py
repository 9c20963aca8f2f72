import pytest

from tests.support.client import refused
from tests.support.model_server import DEFAULT_ANSWER, Call


def declared(name="pick", **fields):
    return {"name": name, "description": "Picks.", "inputSchema": {"type": "object"}} | fields


FROM_A_TAB = {"browserTools": [declared()], "clientId": "tab"}


async def use_every_kind_of_tool(client, **input):
    """The id of a session with a plan, an artifact, and one open wait of each kind."""
    text = "plan artifact approval question call pick {}"
    return (await client.ask(text, model="offline:demo", **FROM_A_TAB, **input))["sessionId"]


@pytest.fixture
def park(owner, model):
    async def parked(count=1, **agent):
        model.script([Call("pick", {"n": n}) for n in range(count)])
        turn = await owner.ask("Go", agentId=await owner.create_agent(**agent), **FROM_A_TAB)
        assert turn["outcome"] == "PARKED"
        calls = (await owner.session(turn["sessionId"], "openBrowserCalls { id }")).popitem()[1]
        return turn["sessionId"], [call["id"] for call in calls]

    return parked


async def submit(client, call_id, **input):
    submitted = await client.mutate(
        "submitBrowserResult",
        "SubmitBrowserResultInput",
        "browserCall { state }",
        **{"browserCallId": call_id, "clientId": "tab"} | input,
    )
    return submitted["browserCall"]["state"]


async def test_only_the_declaring_client_answers_and_only_once(owner, model, park):
    session_id, (call_id,) = await park()
    shown = 'ours: isFor(clientId: "tab") other: isFor(clientId: "x") toolCall { arguments }'
    assert await owner.session(session_id, f"parkedOn openBrowserCalls {{ {shown} }}") == {
        "parkedOn": ["BROWSER_TOOL"],
        "openBrowserCalls": [{"ours": True, "other": False, "toolCall": {"arguments": {"n": 0}}}],
    }
    assert (await refused(submit(owner, call_id, clientId="x"))).code == "FORBIDDEN"
    assert (await refused(submit(owner, call_id, result="a" * 10**6))).code == "LIMIT_EXCEEDED"
    assert await submit(owner, call_id, result={"row": "a\x00"}) == "ANSWERED"
    assert (await owner.at_rest(session_id))["lastTurn"]["text"] == DEFAULT_ANSWER
    assert await submit(owner, call_id, error="Too late") == "ANSWERED"
    _, woken = model.requests
    assert (woken.results, "pick" in woken.tools) == ([("pick", '{"row":"a\ufffd"}')], True)


async def test_a_steps_last_result_wakes_it_and_an_error_is_one(owner, model, park):
    session_id, (first, second) = await park(2)
    assert await submit(owner, second, error="No such row") == "FAILED"
    assert (await owner.session(session_id))["phase"] == "PARKED"
    await submit(owner, first)
    await owner.at_rest(session_id)
    results = [(call["state"], call["result"]) for call in await owner.calls(session_id)]
    assert results == [("SUCCEEDED", None), ("FAILED", "No such row")]
    assert len(model.requests) == 2


async def test_a_call_expires(owner, model):
    model.script(Call("pick", {}))
    agent_id = await owner.create_agent(approvalTimeout=1)
    turn = await owner.ask("Go", agentId=agent_id, **FROM_A_TAB)
    await model.wait_for_requests(2)
    assert (await owner.at_rest(turn["sessionId"]))["phase"] == "IDLE"
    assert "in time" in model.requests[-1].results[0][1]


@pytest.mark.parametrize("stops", [False, True])
async def test_writing_again_or_stopping_closes_the_call(owner, model, park, stops):
    session_id, (call_id,) = await park()
    if stops:
        assert (await owner.stop(session_id))["session"]["phase"] == "IDLE"
    await owner.ask("Never mind", sessionId=session_id)
    assert await submit(owner, call_id, result=1) == "CLOSED"
    assert (await owner.calls(session_id))[0]["state"] == "CANCELLED"
    assert ("pick" in model.requests[-1].tools, len(model.requests)) == (False, 2)


async def test_bad_declarations_are_refused(owner):
    for tools, client_id, field in (
        ([declared()], None, "clientId"),
        ([declared()] * 2, "tab", "browserTools"),
        ([declared(f"t{n}") for n in range(21)], "tab", "browserTools"),
        ([declared("ask_questions")], "tab", "name"),
        ([declared(inputSchema={"type": "string"})], "tab", "inputSchema"),
    ):
        error = await refused(owner.send("Go", browserTools=tools, clientId=client_id))
        assert error.field == field
    assert await owner.query("{ sessions { nodes { id } } }") == {"nodes": []}


async def test_a_client_cannot_stand_in_for_a_host_tool(owner, host, model):
    await host.register(owner, "pick", "DESTRUCTIVE")
    agent_id = await owner.create_agent()
    model.script(Call("pick", {}))
    session_id = (await owner.ask("Go", agentId=agent_id, **FROM_A_TAB))["sessionId"]
    (approval,) = await owner.approvals(session_id)
    await owner.update_agent(agent_id, toolGroups=[])
    await owner.decide(approval)
    await owner.at_rest(session_id)
    assert "no longer granted" in model.requests[-1].results[0][1]
