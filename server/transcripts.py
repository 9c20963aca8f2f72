"""To be written."""

from starlette.routing import Route

from server.gate import Gate
from services.context import Context


def routes(ctx: Context, gate: Gate) -> list[Route]:
    return []
