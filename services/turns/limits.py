"""A definition's limits on one turn, or on all of a run's. They are checked before each step."""

from models.agents import Config
from models.runs import Run
from models.tokens import Usage
from models.turns import Failure, Turn


def limit_reached(config: Config, spent: Turn | Run) -> Failure | None:
    if spent.steps >= config.max_steps:
        return _failure("MAX_STEPS_REACHED", f"`maxSteps`, {config.max_steps}")
    return budget_reached(config, spent.usage)


def budget_reached(config: Config, usage: Usage) -> Failure | None:
    if config.token_budget and usage.input_tokens + usage.output_tokens >= config.token_budget:
        return _failure("TOKEN_BUDGET_REACHED", f"`tokenBudget`, {config.token_budget:,}")
    if config.cost_budget and (usage.cost_usd or 0) >= config.cost_budget:
        return _failure("COST_BUDGET_REACHED", f"`costBudget`, ${config.cost_budget:g}")
    return None


def _failure(code: str, limit: str) -> Failure:
    return Failure(code, f"The limit was reached: {limit}.", retryable=False)
