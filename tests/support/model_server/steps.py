"""The steps that a scripted answer is made of. A plain string is a text delta."""

import asyncio
import json
from dataclasses import dataclass

DEFAULT_DELTAS = ("Hello ", "from the ", "test model.")
DEFAULT_ANSWER = "".join(DEFAULT_DELTAS)


@dataclass
class Think:
    """One block of reasoning. Unsigned, it is left open, as if its signature were yet to come."""

    text: str
    signed: bool = True


@dataclass
class Call:
    """A tool call. Arguments that are a string are sent as they are; `id` is the provider's."""

    name: str
    arguments: dict | str
    id: str | None = None

    def fragments(self):
        text = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        size = len(text) // 3 + 1
        return [text[start : start + size] for start in range(0, len(text), size)]


class Gate:
    """The answer waits here until `open()`."""

    def __init__(self):
        self._reached = asyncio.Event()
        self._opened = asyncio.Event()

    def open(self):
        self._opened.set()

    async def reached(self):
        """Wait until all the steps before the gate are sent (not until they are received)."""
        await self._reached.wait()

    async def hold(self):
        self._reached.set()
        await self._opened.wait()


@dataclass
class Pause:
    seconds: float


class Cut:
    """Drop the connection."""


@dataclass
class StreamError:
    """An error event after HTTP 200, which ends the stream. By default, a retryable one."""

    message: str = "The server is overloaded."
    code: str | None = None


@dataclass
class Refuse:
    """An HTTP error in place of a stream. Only gates and pauses can come before it."""

    status: int
    message: str = "The request was refused."
    code: str | None = None
    retry_after: float | str | None = None


@dataclass
class Finish:
    """Why the answer ends: "stop", "length" or "refused"."""

    reason: str = "stop"


class NoUsage:
    """Report no token counts."""


@dataclass
class Tokens:
    """The counts to report. Cached and cache-write are inside input; reasoning inside output."""

    input: int = 100
    output: int = 20
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass
class Raw:
    """Bytes to put on the stream as they are."""

    data: bytes
