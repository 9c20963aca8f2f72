"""The one client for addresses that a member or a model chose. It keeps off private networks."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from ipaddress import (
    IPv4Address,
    IPv4Network,
    IPv6Address,
    IPv6Network,
    ip_address,
    ip_network,
)

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

RESOLVE_SECONDS = 5
# Shorter than servers keep an idle connection: a write sent on one that is closing may be lost.
KEEP_ALIVE_SECONDS = 1.5
_HOLDS_IPV4 = [IPv6Network(text) for text in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


class AddressRefused(OSError):
    def __init__(self) -> None:
        super().__init__(
            "the address is private; the operator can allow it in ANTIPHON_OUTBOUND_ALLOW"
        )


class Outbound:
    """Addresses are checked as each socket is made, so a changed DNS answer gains nothing."""

    def __init__(self, allowed: Sequence[str], resolver: AbstractResolver | None = None) -> None:
        self._hosts: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._hosts.add(entry.lower().rstrip("."))
        self._resolver = resolver or aiohttp.ThreadedResolver()
        self._trusting, self._guarded = (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,
                    resolver=self._resolver,
                    keepalive_timeout=KEEP_ALIVE_SECONDS,
                    socket_factory=make_socket,
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),  # callers set their own
                headers={"User-Agent": "antiphon", "Accept-Encoding": "identity"},
            )
            for make_socket in (None, self._guarded_socket)
        )

    async def close(self) -> None:
        await self._trusting.close()
        await self._guarded.close()

    async def check(self, url: URL) -> None:
        """Raises AddressRefused. A name that does not resolve yet is let through."""
        if self._is_trusted(url):
            return
        addresses = [url.raw_host or ""]
        try:
            ip_address(addresses[0])
        except ValueError:
            found = []
            with suppress(OSError, UnicodeError):
                async with asyncio.timeout(RESOLVE_SECONDS):
                    found = await self._resolver.resolve(addresses[0], family=socket.AF_UNSPEC)
            addresses = [each["host"] for each in found]
        if addresses and not any(map(self._permits, addresses)):
            raise AddressRefused

    def post(
        self, url: URL, body: bytes, headers: Mapping[str, str]
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return self._session(url).post(url, data=body, headers=headers, allow_redirects=False)

    def get(self, url: URL) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return self._session(url).get(url, allow_redirects=False, auto_decompress=False)

    async def request(
        self, method: str, url: URL, body: bytes | None, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        """The caller releases the response."""
        return await self._session(url).request(
            method, url, data=body, headers=headers, allow_redirects=False, auto_decompress=False
        )

    def _session(self, url: URL) -> aiohttp.ClientSession:
        return self._trusting if self._is_trusted(url) else self._guarded

    def _is_trusted(self, url: URL) -> bool:
        return any((name or "").rstrip(".") in self._hosts for name in (url.raw_host, url.host))

    def _guarded_socket(self, found: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = found
        if not self._permits(str(address[0])):
            raise AddressRefused
        return socket.socket(family, kind, protocol)

    def _permits(self, text: str) -> bool:
        try:
            address = ip_address(text)
        except ValueError:  # such as 127.1, which only the system can read
            return False
        if any(address in network for network in self._networks):
            return True
        if isinstance(address, IPv6Address):
            if any(address in network for network in _HOLDS_IPV4):
                return self._permits(str(IPv4Address(address.packed[-4:])))
            if address.sixtofour or address.teredo or address.is_site_local or address.is_reserved:
                return False
        return address.is_global and not address.is_multicast
