"""The guarded client. Names resolve only here, and every connection goes to the test's own host."""

import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp.abc import AbstractResolver
from yarl import URL

from infra.outbound import AddressRefused, Outbound

PUBLIC = "93.184.216.34"
PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1
    255.255.255.255 [::1] [::] [0:0:0:0:0:0:0:1] [fe80::1] [fe80::1%25lo] [fc00::1] [fec0::1]
    [ff02::1] [::ffff:127.0.0.1] [::FFFF:7F00:1] [::ffff:100.64.0.1] [::10.0.0.1] [::ffff:0:a00:1]
    [64:ff9b::10.0.0.1] [64:ff9b:1::a00:1] [2002:a00:1::] [2001:0:a00:1::]
"""


class Names(AbstractResolver):
    def __init__(self, addresses=None):
        self.addresses = addresses or {}

    async def resolve(self, host, port=0, family=socket.AF_INET):
        if host not in self.addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name")
        found = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [found | {"host": address} for address in self.addresses[host]]

    async def close(self):
        pass


@asynccontextmanager
async def guarded(allowed=(), names=None):
    outbound = Outbound(allowed, Names(names))
    try:
        yield outbound
    finally:
        await outbound.close()


async def let_through(outbound, hosts):
    passed = []
    for host in hosts:
        try:
            await outbound.check(URL(f"http://{host}/"))
        except AddressRefused:
            continue
        passed.append(host)
    return passed


async def test_private_addresses_are_refused_in_every_spelling():
    names = {"inside.test": ["10.0.0.1", "::1"], "outside.test": [PUBLIC], "127.1": ["127.0.0.1"]}
    public = [PUBLIC, f"[::ffff:{PUBLIC}]", f"[64:ff9b::{PUBLIC}]", "[2606:2800::1]"]
    public += ["outside.test", "not-yet.test"]
    async with guarded(names=names) as outbound:
        hosts = [*PRIVATE.split(), "inside.test", "INSIDE.test", "127.1", *public]
        assert await let_through(outbound, hosts) == public


async def test_the_operator_allows_names_addresses_and_networks():
    names = {name: ["192.168.0.1"] for name in ("app.test", "app.test.", "x.app.test")}
    names |= {"xn--bcher-kva.test": ["192.168.0.1"], "near.test": ["10.1.0.9"]}
    allowed = ["app.test", "app.test.", "near.test", "10.1.2.3", "[::ffff:10.1.2.3]", "[::1]"]
    others = ["x.app.test", "192.168.0.1", "10.2.0.1", "127.0.0.1"]
    for unicode_or_not in ("bücher.test", "xn--bcher-kva.test"):
        async with guarded(["App.Test", "10.1.0.0/16", "[::1]", unicode_or_not], names) as outbound:
            hosts = [*allowed, "bücher.test", *others]
            assert await let_through(outbound, hosts) == [*allowed, "bücher.test"]


async def test_each_connection_is_checked(owner, host):
    await host.register(owner, "look")
    names = {"app.test": ["127.0.0.1"], "twice.test": ["127.0.0.1"] * 2}

    async def post(allowed, name):
        body, url = b'{"tool": "look", "callId": "", "arguments": {}}', URL(host.url)
        async with (
            guarded(allowed, names) as outbound,
            outbound.post(url.with_host(name), body, {}) as response,
        ):
            return response.status

    for name in ("127.0.0.1", "app.test", "twice.test"):
        with pytest.raises(aiohttp.ClientConnectorError) as caught:
            await post(["other.test"], name)
        assert isinstance(caught.value.os_error, AddressRefused)
    assert host.calls == []
    assert [await post([entry], "app.test") for entry in ("app.test", "127.0.0.1")] == [200, 200]
