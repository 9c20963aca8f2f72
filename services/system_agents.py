"""To be written."""

from services.context import Context


async def load_system_agents(ctx: Context) -> None:
    pass
