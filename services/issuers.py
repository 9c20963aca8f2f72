"""To be written."""

from services.access import Caller
from services.context import Context


class Issuers:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def identify(self, secret: str) -> Caller | None:
        """None if it is no JWT of a known issuer. Raises UNAUTHENTICATED for a bad one."""
        return None
