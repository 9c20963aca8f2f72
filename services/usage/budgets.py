"""To be written."""

from services.access import Caller
from services.context import Context


async def require_room(ctx: Context, caller: Caller) -> None:
    """Raises BUDGET_EXHAUSTED if the workspace's budget, or the caller's, is spent."""
