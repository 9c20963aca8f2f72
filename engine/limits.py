"""Whether a turn may take another step."""

from models.runs import Run
from models.turns import Failure, Turn
from services.model_catalog import ModelCatalog
from services.turns.limits import limit_reached
from services.turns.setup import Setup


def critic_models(catalog: ModelCatalog, setup: Setup) -> list[str]:
    chosen = setup.config.critic and setup.config.critic.model
    return [catalog.current(chosen)] if chosen else setup.models


async def obstacle(catalog: ModelCatalog, setup: Setup, spent: Turn | Run) -> Failure | None:
    if failure := setup.denial or limit_reached(setup.config, spent):
        return failure
    critic = setup.config.critic
    models = [*setup.models, *critic_models(catalog, setup)] if critic else setup.models
    for model in models if setup.config.cost_budget else ():
        if (await catalog.describe(model)).input_usd_per_million is None:
            reason = (
                f"The agent has a `costBudget`, and the price of {model} is unknown. "
                "Set it in ANTIPHON_MODEL_PRICES."
            )
            return Failure("MODEL_PRICE_UNKNOWN", reason, retryable=False)
    return None
