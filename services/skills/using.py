"""To be written."""

from infra.database import Queries
from models.agents import Config, Definition
from services.access import Caller


async def check_skills(tx: Queries, caller: Caller, to: Definition, before: Config) -> None:
    """It may change `to.config`."""
