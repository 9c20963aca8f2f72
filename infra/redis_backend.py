"""A broadcaster backend for Redis that reconnects and resubscribes."""

import asyncio
import ssl
from collections.abc import Callable
from typing import Any

import structlog
from broadcaster import BroadcastBackend, Event
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError

from infra.errors import StartupError

log = structlog.get_logger()

RETRY_SECONDS = 0.25
TIMEOUT_SECONDS = 2


class RedisBackend(BroadcastBackend):
    """Listens on a fixed set of channels, and calls `on_listening` after each (re)connection."""

    def __init__(self, url: str, channels: list[str], on_listening: Callable[[], None]) -> None:
        self._redis = Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),  # a silent reconnection would hide lost messages
        )
        self._channels = channels
        self._on_listening = on_listening
        self._received: asyncio.Queue[Event] = asyncio.Queue()
        self._tried = asyncio.Event()
        self._failure: Exception | None = None
        self.receivers: dict[str, int] = {}  # of the last message on each of our channels

    def is_up(self) -> bool:
        return self._failure is None

    async def connect(self) -> None:
        self._listener = asyncio.create_task(self._keep_listening())
        await self._tried.wait()
        if isinstance(self._failure, AuthenticationError):
            await self.disconnect()
            raise StartupError("Redis refused the password. Check ANTIPHON_REDIS_URL.")
        if self._failure and isinstance(self._failure.__context__, ssl.SSLCertVerificationError):
            await self.disconnect()
            raise StartupError(
                "Redis's certificate is not trusted, or is another host's. In ANTIPHON_REDIS_URL, "
                "check the host, and name a private authority with ?ssl_ca_certs=/path/to/ca.pem."
            )

    async def disconnect(self) -> None:
        self._listener.cancel()
        await asyncio.gather(self._listener, return_exceptions=True)
        await self._redis.aclose()

    async def subscribe(self, group: str) -> None:
        """Every channel is subscribed on connecting, so no first message can be missed."""

    async def unsubscribe(self, group: str) -> None:
        """Channels last as long as the connection."""

    async def publish(self, channel: str, message: Any) -> None:
        if self._failure is None:
            try:
                receivers = await self._redis.publish(channel, message)
            except (RedisError, OSError) as error:
                # A Redis without the command goes on to quote its arguments.
                reason = str(error).partition(", with args")[0]
                log.warning("a signal to other servers was lost", reason=reason)
            else:
                if channel in self._channels:
                    self.receivers[channel] = receivers

    async def next_published(self) -> Event:
        return await self._received.get()

    async def _keep_listening(self) -> None:
        while True:
            try:
                await self._listen()
            except Exception as error:
                if self._failure is None:
                    log.warning(
                        "Redis is unreachable, so other servers' events will come late; "
                        "retrying. Check ANTIPHON_REDIS_URL.",
                        reason=str(error),
                    )
                self._failure = error
                self._tried.set()
            await asyncio.sleep(RETRY_SECONDS)

    async def _listen(self) -> None:
        async with self._redis.pubsub() as pubsub:
            await pubsub.subscribe(*self._channels)
            pinged = False
            while True:
                message = await pubsub.get_message(timeout=TIMEOUT_SECONDS)
                if message is None:
                    if pinged:
                        raise TimeoutError("no answer to a ping")
                    await pubsub.ping()
                elif message["type"] == "message":
                    self._received.put_nowait(Event(message["channel"].decode(), message["data"]))
                elif message["type"] == "subscribe" and message["data"] == len(self._channels):
                    await self._recovered()
                pinged = message is None

    async def _recovered(self) -> None:
        if self._failure:
            log.info("Redis is reachable again")
            await self._redis.connection_pool.disconnect(inuse_connections=False)
        self._failure = None
        self._tried.set()
        self._on_listening()
