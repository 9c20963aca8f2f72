"""The guarded client. Names resolve only here, and every connection goes to the test's own host."""

from contextlib import asynccontextmanager

import aiohttp
import pytest
from yarl import URL

from engine.tools.web_pages import fetch_page
from infra.extraction.extractor import Extractor
from infra.outbound import AddressRefused, Outbound
from services.errors import Refusal
from tests.support.web import Names, Site, fence

PUBLIC = "93.184.216.34"
PRIVATE = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1
    255.255.255.255 [::1] [::] [0:0:0:0:0:0:0:1] [fe80::1] [fe80::1%25lo] [fc00::1] [fec0::1]
    [ff02::1] [::ffff:127.0.0.1] [::FFFF:7F00:1] [::ffff:100.64.0.1] [::10.0.0.1] [::ffff:0:a00:1]
    [64:ff9b::10.0.0.1] [64:ff9b:1::a00:1] [2002:a00:1::] [2001:0:a00:1::]
"""
# Each is this machine's 127.0.0.1, where the test's own server listens.
LOOPBACK = """
    127.0.0.1 inside.test INSIDE.test [::ffff:127.0.0.1] [::FFFF:7F00:1] [0:0:0:0:0:ffff:7f00:1]
    [0000::ffff:7f00:0001] mapped.test 127.1 2130706433 0x7f.0.0.1 0177.0.0.1
"""


@pytest.fixture(autouse=True)
def connections(monkeypatch):
    with fence(monkeypatch) as ports:
        yield ports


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


async def refusal_of(outbound, address):
    with pytest.raises(Refusal) as caught:
        await fetch_page(outbound, Extractor(), address)
    return caught.value.message


async def test_an_allowed_host_is_no_springboard_to_any_spelling_of_another(connections):
    names = {name: ["127.0.0.1"] for name in ("app.test", "inside.test", "0x7f.0.0.1")}
    names["mapped.test"] = ["::ffff:127.0.0.1"]
    async with Site() as allowed, Site() as inside, guarded(["app.test"], names) as outbound:
        start = allowed.url.with_host("app.test")
        for number, host in enumerate(LOOPBACK.split()):
            target = f"http://{host}:{inside.url.port}/"
            allowed.redirect("/first", "/second")
            allowed.redirect("/second", target, (301, 302, 303, 307, 308)[number % 5])
            for address in (target, str(start / "first")):
                message = await refusal_of(outbound, address)
                # aiohttp itself refuses the forms of IPv4 that are not four decimal numbers.
                odd = host in ("127.1", "2130706433", "0177.0.0.1")
                assert ("InvalidUrl" if odd else "the address is private") in message, host
        assert allowed.paths == ["/first", "/second"] * len(LOOPBACK.split())
        assert set(connections) == {allowed.url.port}

        # The same server can be reached, under the name that is allowed.
        allowed.redirect("/first", str(inside.url.with_host("app.test")))
        assert "HTTP 404" in await refusal_of(outbound, str(start / "first"))
        assert inside.paths == ["/"]


async def test_a_name_that_changes_its_answer_after_the_check_gains_nothing(connections):
    async with Site() as inside:
        url = inside.url.with_host("turncoat.test")
        for later in ("127.0.0.1", "::ffff:127.0.0.1"):
            names = {"turncoat.test": [PUBLIC]}
            async with guarded(names=names) as outbound:
                await outbound.check(url)  # it connects to nothing
                names["turncoat.test"] = [later]
                assert "the address is private" in await refusal_of(outbound, str(url))
        assert (connections, inside.paths) == ([], [])
