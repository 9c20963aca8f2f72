"""The deadline that ends an attempt when a provider goes quiet."""

import asyncio
from time import monotonic

from engine.providers.base import Reply

# Keep-alives are all that some models send while they reason, but a stuck stream sends them too.
KEEP_ALIVE_PERIODS = 5


class Silence:
    """Expires `timeout`. A read only notes the time, which costs far less than moving a timer."""

    def __init__(self, timeout: asyncio.Timeout, seconds: float, reply: Reply) -> None:
        self.heard_at = self._grew_at = monotonic()
        self._timeout = timeout
        self._seconds = seconds
        self._reply = reply
        self._size = 0
        self._timer = asyncio.get_running_loop().call_later(seconds, self._check)

    def cancel(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        if self._reply.size != self._size:
            self._size, self._grew_at = self._reply.size, self.heard_at
        deadline = min(
            self.heard_at + self._seconds, self._grew_at + KEEP_ALIVE_PERIODS * self._seconds
        )
        if (left := deadline - monotonic()) > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._timeout.reschedule(0)
