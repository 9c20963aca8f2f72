"""To be written."""

from services.context import Context


def start(ctx: Context) -> None:
    """Starts its background work."""
