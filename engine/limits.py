"""Whether a turn may take another step."""

from models.runs import Run
from models.turns import Failure, Turn
from services.model_catalog import ModelCatalog
from services.turns.limits import budget_reached, limit_reached
from services.turns.setup import Setup
from services.usage.allowances import missing_price


def critic_models(catalog: ModelCatalog, setup: Setup) -> list[str]:
    chosen = setup.config.critic and setup.config.critic.model
    return [catalog.current(chosen)] if chosen else setup.models


async def obstacle(catalog: ModelCatalog, setup: Setup, spent: Turn | Run) -> Failure | None:
    if failure := setup.denial or limit_reached(setup.config, spent):
        return failure
    if setup.parents_run and (failure := budget_reached(setup.config, setup.parents_run.usage)):
        return failure
    critic = setup.config.critic
    models = [*setup.models, *critic_models(catalog, setup)] if critic else setup.models
    limits_cost = setup.config.cost_budget or setup.limits_cost
    if limits_cost and (missing := await missing_price(catalog, models)):
        why = "A cost budget applies" if setup.limits_cost else "The agent has a `costBudget`"
        return Failure("MODEL_PRICE_UNKNOWN", f"{why}, and {missing}", retryable=False)
    return None
