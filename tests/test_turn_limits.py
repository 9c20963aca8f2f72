import pytest

from tests.support.client import refused
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, DEFAULT_MODEL, Call, Gate, Tokens

STEP = ["Step.", Call("read_context", {}), Tokens(input=800, output=200)]  # $1 at these prices
PRICES = {"model_prices": {DEFAULT_MODEL: "1000/1000"}}


@pytest.mark.parametrize(
    ("limit", "value", "code"),
    [
        ("maxSteps", 3, "MAX_STEPS_REACHED"),
        ("tokenBudget", 3000, "TOKEN_BUDGET_REACHED"),
        ("costBudget", 2.5, "COST_BUDGET_REACHED"),
    ],
)
async def test_a_limit_fails_the_turn_and_keeps_its_work(start, model, limit, value, code):
    owner = (await start(PRICES)).owner
    model.script(STEP, STEP, STEP)
    turn = await owner.ask("Go", agentId=await owner.create_agent(**{limit: value}))
    assert (turn["outcome"], turn["error"]["code"], len(model.requests)) == ("FAILED", code, 3)
    assert limit in turn["error"]["message"]
    session_id = turn["sessionId"]
    assert await owner.transcript(session_id) == ["Go", *["Step."] * 3]
    assert [call["state"] for call in await owner.calls(session_id)] == ["SUCCEEDED"] * 3

    # The next turn counts afresh, and an answer that reaches the limit is still an answer.
    model.script(STEP, STEP, ["Done.", Tokens(input=5000)])
    assert (await owner.ask("Go on", sessionId=session_id))["outcome"] == "COMPLETED"


async def test_a_turn_has_25_steps_unless_the_agent_says_otherwise(owner, model):
    model.answer_with(lambda request: STEP)
    assert (await owner.ask("Go"))["error"]["code"] == "MAX_STEPS_REACHED"
    assert len(model.requests) == 25


async def test_a_cost_budget_needs_a_price(owner, model):
    turn = await owner.ask("Go", agentId=await owner.create_agent(costBudget=1))
    assert (turn["error"]["code"], model.requests) == ("MODEL_PRICE_UNKNOWN", [])
    assert "ANTIPHON_MODEL_PRICES" in turn["error"]["message"]
    agent_id = await owner.create_agent("Counted", tokenBudget=1, maxSteps=1)
    assert (await owner.ask("Go", agentId=agent_id))["text"] == DEFAULT_ANSWER


async def test_a_budget_must_be_finite(owner):
    document = 'mutation { createAgent(input: {name: "A", costBudget: 1e999}) { agent { id } } }'
    error = await refused(owner.query(document))
    assert (error.code, error.field) == ("VALIDATION_FAILED", "costBudget")


async def test_a_turn_at_its_limit_leaves_queued_messages_to_the_next(owner, host, model):
    gate = Gate()
    await host.register(owner, "look", handler=held_at(gate))
    model.script([Call("look", {})], ["Answered"])
    agent_id = await owner.create_agent(maxSteps=1)
    session_id = (await owner.send("First", agentId=agent_id))["session"]["id"]
    await gate.reached()
    await owner.send("Second", sessionId=session_id)
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["text"] == "Answered"
