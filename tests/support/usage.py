"""Operations on budgets and usage that several test files need."""

from sqlalchemy import insert

from models.base import new_id, now
from models.turns import Call, usage
from tests.support.model_server import DEFAULT_MODEL

PRICES = {"model_prices": {DEFAULT_MODEL: "1000/1000"}}  # a dollar for 1,000 tokens
BUDGET = "id scope member { id } unit period limit spent resetsAt"


async def set_budget(client, limit, scope="WORKSPACE", unit="TOKENS", period="DAY", **input):
    input |= {"limit": limit, "scope": scope, "unit": unit, "period": period}
    made = await client.mutate("setBudget", "SetBudgetInput", f"budget {{ {BUDGET} }}", **input)
    return made["budget"]


async def delete_budget(client, budget_id):
    return await client.mutate("deleteBudget", "BudgetIdInput", "deletedId", budgetId=budget_id)


async def workspace_id(client):
    return (await client.query("{ viewer { workspace { id } } }"))["workspace"]["id"]


def model_call(workspace, **columns):
    counts = dict.fromkeys(("cached_tokens", "cache_write_tokens", "reasoning_tokens"), 0)
    usual = {"input_tokens": 100, "output_tokens": 0, "cost_usd": 0.1, "estimated": False}
    usual |= {"session_id": "ses_gone", "model": "a:b", "duration_ms": 1, "created_at": now()}
    return Call(id=new_id("use"), workspace_id=workspace, **counts | usual | columns)


async def store_calls(db, calls):
    await db.run(insert(usage).values([call.model_dump() for call in calls]))
