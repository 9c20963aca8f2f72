"""Admits a request: who sends it, and whether they have sent too many."""

import asyncio
import math
import time
from collections import Counter

from services.access import Caller
from services.authentication import Authenticator, WrongKey
from services.errors import Code, Refusal

WINDOW_SECONDS = 60
MAX_WRONG_KEYS = 100  # in a window, from everyone together
HOLD_SECONDS = 1
_NOBODY = "", None


class Gate:
    def __init__(self, authenticator: Authenticator, requests_a_minute: int) -> None:
        self._authenticator = authenticator
        self._limit = requests_a_minute
        self._counts: Counter[tuple[str, str | None]] = Counter()
        self._window_ends = 0.0

    async def identify(self, authorization: str | None) -> Caller:
        """Every key is checked, however many were wrong, so nobody can lock a right one out.

        A held refusal keeps its code, by which a client knows to get another key and not to retry.
        """
        try:
            return await self._authenticator.authenticate(authorization)
        except WrongKey:
            if self._limit and self._wait_for(_NOBODY, MAX_WRONG_KEYS):
                await asyncio.sleep(HOLD_SECONDS)
            raise

    async def admit(self, authorization: str | None) -> Caller:
        caller = await self.identify(authorization)
        self.count(caller)
        return caller

    def count(self, caller: Caller) -> None:
        """All of one person's tokens from one key count together, so minting more gains nothing."""
        who = caller.credential_id, caller.member_id
        if self._limit and (seconds := self._wait_for(who, self._limit)):
            message = f"More than {self._limit} requests in a minute. Wait {seconds} seconds."
            raise Refusal(Code.RATE_LIMITED, message, retryAfterSeconds=seconds)

    def _wait_for(self, who: tuple[str, str | None], most: int) -> int:
        """Counts a request. The seconds to wait if it is one too many, and else 0."""
        now = time.monotonic()
        if now >= self._window_ends:
            self._counts.clear()
            self._window_ends = now + WINDOW_SECONDS
        self._counts[who] += 1
        return math.ceil(self._window_ends - now) if self._counts[who] > most else 0
