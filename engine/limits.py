"""A definition's limits on one turn, or on all of a run's. They are checked before each step."""

from models.runs import Run
from models.turns import Failure, Turn
from services.model_catalog import ModelCatalog
from services.turns.setup import Setup


async def limit_reached(catalog: ModelCatalog, setup: Setup, spent: Turn | Run) -> Failure | None:
    config, usage = setup.config, spent.usage
    if spent.steps >= config.max_steps:
        return _failure("MAX_STEPS_REACHED", f"`maxSteps`, {config.max_steps}")
    if config.token_budget and usage.input_tokens + usage.output_tokens >= config.token_budget:
        return _failure("TOKEN_BUDGET_REACHED", f"`tokenBudget`, {config.token_budget:,}")
    if config.cost_budget:
        for model in setup.models:
            if (await catalog.describe(model)).input_usd_per_million is None:
                reason = (
                    f"The agent has a `costBudget`, and the price of {model} is unknown. "
                    "Set it in ANTIPHON_MODEL_PRICES."
                )
                return Failure("MODEL_PRICE_UNKNOWN", reason, retryable=False)
        if (usage.cost_usd or 0) >= config.cost_budget:
            return _failure("COST_BUDGET_REACHED", f"`costBudget`, ${config.cost_budget:g}")
    return None


def _failure(code: str, limit: str) -> Failure:
    return Failure(code, f"The turn reached the agent's {limit}.", retryable=False)
