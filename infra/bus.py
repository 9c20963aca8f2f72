"""Carries signals within this process and, through Redis, to the others. It may lose any."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import structlog
from broadcaster import Broadcast
from pydantic import TypeAdapter, ValidationError

from infra.tasks import Tasks

S = TypeVar("S")
log = structlog.get_logger()

MAX_WAITING_SIGNALS = 10_000
GATHER_SECONDS = 0.005  # by when a turn that has begun is waiting for its model
GREETING_SECONDS = 1
_EVERYONE = "all"


@dataclass(frozen=True)
class Reconnected:
    """Local only: signals may have been lost."""


class Bus:
    """Handlers run synchronously, in the order in which they were added. Nothing here blocks."""

    def __init__(self, process_id: str) -> None:
        self.process_id = process_id
        self._handlers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self._outbox: dict[str, list[object]] | None = None  # None without Redis
        self._wake = asyncio.Event()
        self.is_up: Callable[[], bool] = lambda: False  # whether Redis answers
        self._has_met_another = False
        self._is_alone = False  # then nothing is sent, but for a greeting now and then

    def on(self, kind: type[S], handler: Callable[[S], None]) -> None:
        self._handlers[kind].append(handler)

    def publish(self, signal: object) -> None:
        """Tell every process, this one first."""
        self.deliver(signal)
        self.send(signal)

    def deliver(self, signal: object) -> None:
        """Tell this process only."""
        for handler in self._handlers[type(signal)]:
            try:
                handler(signal)
            except Exception:
                log.exception("a signal handler failed", signal=type(signal).__name__)

    def send(self, signal: object, to: str = _EVERYONE, *, gather: bool = False) -> None:
        """Tell one other process, or all others. With `gather`, it waits a moment for company."""
        if self._outbox is None or self._is_alone:
            return
        waiting = self._outbox.setdefault(to, [])
        if len(waiting) < MAX_WAITING_SIGNALS:
            waiting.append(signal)
            if not gather:
                self._wake.set()
            elif len(waiting) == 1:
                asyncio.get_running_loop().call_later(GATHER_SECONDS, self._wake.set)

    @asynccontextmanager
    async def connected(
        self, url: str, namespace: str, codec: TypeAdapter[list[Any]]
    ) -> AsyncIterator[None]:
        """Join the other processes. Redis databases share channels, hence the `namespace`."""
        from infra.redis_backend import RedisBackend  # redis takes a while to import

        channels = [f"{namespace}:{name}" for name in (_EVERYONE, self.process_id)]
        backend = RedisBackend(url, channels, lambda: self.deliver(Reconnected()))
        async with Broadcast(backend=backend) as broadcast, Tasks() as tasks:
            self._outbox, self.is_up = {}, backend.is_up
            for channel in channels:
                tasks.spawn(self._receive(broadcast, channel, codec))
            tasks.spawn(self._keep_sending(broadcast, namespace, codec))

            async def look_for_others() -> None:
                """Whoever hears this is not alone. A Redis cluster counts only one node's."""
                await broadcast.publish(channels[0], self._message(codec, []))
                only_we_heard = backend.receivers.pop(channels[0], None) == 1
                self._is_alone = only_we_heard and not self._has_met_another

            await look_for_others()
            tasks.every(GREETING_SECONDS, look_for_others)
            yield
            await self._flush(broadcast, namespace, codec)

    async def _keep_sending(
        self, broadcast: Broadcast, namespace: str, codec: TypeAdapter[list[Any]]
    ) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self._flush(broadcast, namespace, codec)

    async def _flush(
        self, broadcast: Broadcast, namespace: str, codec: TypeAdapter[list[Any]]
    ) -> None:
        """Whatever gathered during the last round trip goes as one message."""
        outbox, self._outbox = self._outbox or {}, {}
        for to, signals in outbox.items():
            await broadcast.publish(f"{namespace}:{to}", self._message(codec, signals))

    def _message(self, codec: TypeAdapter[list[Any]], signals: list[object]) -> bytes:
        return self.process_id.encode() + b" " + codec.dump_json(signals)

    async def _receive(
        self, broadcast: Broadcast, channel: str, codec: TypeAdapter[list[Any]]
    ) -> None:
        ours = self.process_id.encode()
        async with broadcast.subscribe(channel) as subscriber:
            while True:
                message: Any = (await subscriber.get()).message
                if message.startswith(ours):
                    continue
                self._has_met_another, self._is_alone = True, False
                try:
                    signals = codec.validate_json(message.partition(b" ")[2])
                except ValidationError:
                    log.warning("ignored a signal from a server of another version")
                    continue
                for signal in signals:
                    self.deliver(signal)
