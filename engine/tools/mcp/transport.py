"""Carries the SDK's requests, which are httpx2's, over the client that guards addresses."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp
import httpx2
from yarl import URL

from infra.json_values import ValueCount
from infra.outbound import Outbound
from services.outgoing import why_unreachable

MAX_RESPONSE_BYTES = 8_000_000
MAX_RESPONSE_VALUES = 250_000
_LINGER_SECONDS = 0.05
_BROKEN = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ValueError)
_AIOHTTPS_OWN = ("host", "connection", "content-length", "accept-encoding", "user-agent")


class TooLarge(httpx2.ReadError):
    pass


class Guarded(httpx2.AsyncBaseTransport):
    """It follows no redirect, so one that the SDK follows comes through the guard again."""

    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = {
            name: text for name, text in request.headers.items() if name not in _AIOHTTPS_OWN
        }
        try:
            url, body = URL(str(request.url), encoded=True), await request.aread()
            response = await self._outbound.request(request.method, url, body or None, headers)
        except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
            raise httpx2.ConnectError(why_unreachable(error)) from None
        except _BROKEN as error:
            raise httpx2.ReadError(type(error).__name__) from None
        # None was asked for, and httpx2 would unpack it without a bound.
        kept = [each for each in response.raw_headers if each[0].lower() != b"content-encoding"]
        return httpx2.Response(response.status, headers=kept, stream=_Body(response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._room = MAX_RESPONSE_BYTES
        self._values = ValueCount()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk = await self._response.content.readany()
        except _BROKEN as error:
            raise httpx2.ReadError(type(error).__name__) from None
        self._room -= len(chunk)
        if self._room < 0 or self._values.add(chunk) > MAX_RESPONSE_VALUES:
            raise TooLarge("The response is too large.")
        if not chunk:
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        """A stream ends just after its result, and only one that has ended keeps its connection."""
        try:
            with suppress(TimeoutError, *_BROKEN):
                async with asyncio.timeout(_LINGER_SECONDS):
                    await self._response.content.readany()
        finally:
            self._response.release()
