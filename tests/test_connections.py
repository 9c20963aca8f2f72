"""Connections to Postgres, when a caller leaves or the other end does."""

import asyncio
import socket
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from sqlalchemy import func, select

from infra.database import DatabaseUnavailable, Queries, open_database
from infra.embedded_postgres.home import ROLE, SOCKET_NAME
from tests.support.client import PATIENCE_SECONDS
from tests.support.commands import Relay


async def test_a_caller_that_leaves_during_begin_leaves_no_transaction(cluster):
    complaints = []
    asyncio.get_running_loop().set_exception_handler(lambda _, what: complaints.append(what))
    async with open_database(cluster, 1) as db:

        async def begin():
            async with db.transaction():
                raise AssertionError("it was cancelled before this")

        for _ in range(5):
            leaving = asyncio.create_task(begin())
            await asyncio.sleep(0)
            leaving.cancel()
            await asyncio.wait([leaving])
            assert leaving.cancelled()
            connection = await db.runner.acquire()
            assert not connection.is_in_transaction()
            await db.runner.release(connection)
    assert complaints == []


async def test_a_cancellation_outlasts_the_loss_of_its_connection(cluster):
    """As DatabaseUnavailable it would be retried, by work that was told to stop."""
    async with open_database(cluster, 1) as db:
        with pytest.raises(asyncio.CancelledError):
            async with db.transaction() as tx:
                tx.runner.terminate()
                raise asyncio.CancelledError


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's socket options")
async def test_queries_fail_when_the_host_vanishes(cluster, monkeypatch):
    monkeypatch.setattr("infra.connections.VANISHED_SECONDS", 0.5)
    path = f"{parse_qs(urlsplit(cluster).query)['host'][0]}/{SOCKET_NAME}"
    async with (
        Relay(lambda: asyncio.open_unix_connection(path)) as host,
        open_database(f"postgresql://{ROLE}@127.0.0.1:{host.port}/postgres", 1) as db,
    ):
        apart = await db.connect()
        for connection in (apart, pooled := await db.runner.acquire()):
            # For one that only waits for an answer. To see these at work takes seconds.
            its = connection._transport.get_extra_info("socket")
            assert its.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        await db.runner.release(pooled)
        host.vanish()
        asked = [asyncio.create_task(each.run(select(func.now()))) for each in (db, Queries(apart))]
        await asyncio.wait(asked, timeout=PATIENCE_SECONDS)
        assert [type(each.exception()) for each in asked] == [DatabaseUnavailable] * 2
        assert await db.run(select(func.now()))  # whichever machine has the address now
