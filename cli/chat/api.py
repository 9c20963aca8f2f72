"""GraphQL requests over HTTP, and subscriptions over server-sent events."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from infra.errors import StartupError

Json = dict[str, Any]

DISCONNECTED = "DISCONNECTED"  # our own code, beside the server's
_TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_read=40)  # three of the server's heartbeats
_LONGEST_EVENT_BYTES = 2**24


class ApiError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Api:
    def __init__(self, url: str, key: str) -> None:
        self._endpoint = _endpoint(url)
        if not (key.isascii() and key.strip().isprintable()):
            raise StartupError("The key is not valid: it is one line of ASCII characters.")
        self._authorization = f"Bearer {key.strip()}"

    async def request(self, document: str, /, **variables: Any) -> Any:
        """The value of the only root field."""
        async with self._post(document, variables, "application/json") as response:
            return self._value(await response.read())

    async def subscribe(self, document: str, /, **variables: Any) -> AsyncGenerator[Json, None]:
        """Ends only if the server completes the stream. One that breaks off raises."""
        async with self._post(document, variables, "text/event-stream") as response:
            if response.status != 200:
                self._value(await response.read())
            async for line in response.content:
                if line == b"event: complete\n":
                    return
                if line.startswith(b"data:") and line.endswith(b"\n"):
                    yield self._value(line.removeprefix(b"data:"))
        raise self._disconnected("the stream broke off")

    @asynccontextmanager
    async def _post(
        self, document: str, variables: Json, accept: str
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """On a new connection each time: a kept one would go stale while the person types."""
        try:
            async with aiohttp.request(
                "POST",
                self._endpoint,
                json={"query": document, "variables": variables},
                headers={"Authorization": self._authorization, "Accept": accept},
                allow_redirects=False,
                timeout=_TIMEOUT,
                read_bufsize=_LONGEST_EVENT_BYTES,
            ) as response:
                if response.status in (502, 503, 504):  # a proxy, while the server restarts
                    raise self._disconnected(f"HTTP {response.status}")
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only the name: these errors can quote the request's headers.
            raise self._disconnected(type(error).__name__) from None

    def _disconnected(self, reason: str) -> ApiError:
        return ApiError(
            DISCONNECTED,
            f"Cannot reach {self._endpoint} ({reason}). Start `antiphon serve`, or check --url.",
        )

    def _value(self, body: bytes) -> Any:
        try:
            result = json.loads(body)
        except ValueError:
            result = None
        match result:
            case {"errors": [{"extensions": {"code": "UNAUTHENTICATED" as code}}, *_]}:
                raise ApiError(code, "The server refused the key. Check --key or ANTIPHON_KEY.")
            case {"errors": [{"extensions": {"code": code}, "message": message}, *_]}:
                raise ApiError(code, message)
            case {"data": dict(data)} if len(data) == 1:
                return data.popitem()[1]
        raise ApiError("NOT_ANTIPHON", f"{self._endpoint} is not Antiphon's API. Check --url.")


def _endpoint(url: str) -> URL:
    try:
        endpoint = URL(url.rstrip("/").removesuffix("/graphql")) / "graphql"
    except ValueError:
        endpoint = URL()
    if endpoint.scheme not in ("http", "https") or not endpoint.host or "@" in url:
        raise StartupError("--url is not valid: write http://host:port or https://host.")
    return endpoint
