"""To be written."""

from infra.jobs import Handler
from services.context import Context


def start(ctx: Context) -> list[Handler]:
    return []
