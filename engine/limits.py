"""Whether a turn may take another step."""

from models.runs import Run
from models.turns import Failure, Turn
from services.model_catalog import ModelCatalog
from services.turns.limits import limit_reached
from services.turns.setup import Setup


async def obstacle(catalog: ModelCatalog, setup: Setup, spent: Turn | Run) -> Failure | None:
    if failure := setup.denial or limit_reached(setup.config, spent):
        return failure
    for model in setup.models if setup.config.cost_budget else ():
        if (await catalog.describe(model)).input_usd_per_million is None:
            reason = (
                f"The agent has a `costBudget`, and the price of {model} is unknown. "
                "Set it in ANTIPHON_MODEL_PRICES."
            )
            return Failure("MODEL_PRICE_UNKNOWN", reason, retryable=False)
    return None
