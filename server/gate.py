"""Admits a request: who sends it, and whether they have sent too many."""

import math
import time
from collections import Counter

from services.access import Caller
from services.authentication import Authenticator
from services.errors import Code, Refusal

WINDOW_SECONDS = 60


class Gate:
    def __init__(self, authenticator: Authenticator, requests_a_minute: int) -> None:
        self._authenticator = authenticator
        self._limit = requests_a_minute
        self._counts: Counter[tuple[str, str | None]] = Counter()
        self._window_ends = 0.0

    async def identify(self, authorization: str | None) -> Caller:
        return await self._authenticator.authenticate(authorization)

    async def admit(self, authorization: str | None) -> Caller:
        caller = await self.identify(authorization)
        self.count(caller)
        return caller

    def count(self, caller: Caller) -> None:
        """All of one person's tokens from one key count together, so minting more gains nothing."""
        if not self._limit:
            return
        now = time.monotonic()
        if now >= self._window_ends:
            self._counts.clear()
            self._window_ends = now + WINDOW_SECONDS
        who = caller.credential_id, caller.member_id
        self._counts[who] += 1
        if self._counts[who] > self._limit:
            seconds = math.ceil(self._window_ends - now)
            message = f"More than {self._limit} requests in a minute. Wait {seconds} seconds."
            raise Refusal(Code.RATE_LIMITED, message, retryAfterSeconds=seconds)
