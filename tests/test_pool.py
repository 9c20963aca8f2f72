"""The connections that are kept at hand are never dead ones, and never keep others waiting."""

import asyncio
from contextlib import suppress

from sqlalchemy import func, select

from infra.database import DatabaseUnavailable, open_database
from tests.support.client import eventually

BACKEND = "SELECT pg_backend_pid()"


async def test_connections_that_broke_while_at_hand_are_replaced(database_url):
    async with open_database(database_url, pool_size=2) as db:
        slowly = f"{BACKEND}, pg_sleep(0.05)"
        both = await asyncio.gather(db.runner.fetchval(slowly), db.runner.fetchval(slowly))
        first = await db.runner.fetchval(BACKEND)
        assert await db.runner.fetchval(BACKEND) == first
        assert db.pool._pool.get_idle_size() == db.pool.in_use == 0  # so both are at hand
        killer = await db.connect()
        await killer.execute("SELECT pg_terminate_backend(unnest($1::int[]), 5000)", both)

        async def is_replaced():
            with suppress(DatabaseUnavailable):  # until we have heard of it
                return (await db.run(select(func.pg_backend_pid())))[0][0] not in both

        await eventually(is_replaced)
        await killer.close()
        async with db.transaction() as one, db.transaction() as other:  # the pool has lost none
            assert await one.runner.fetchval(BACKEND) != await other.runner.fetchval(BACKEND)


async def test_the_last_connection_goes_to_whoever_waits(database_url):
    async with open_database(database_url, pool_size=2) as db, db.transaction():
        asked = [db.runner.fetchval("SELECT $1::int", number) for number in range(5)]
        assert await asyncio.gather(*asked) == [0, 1, 2, 3, 4]
        async with db.transaction() as tx:
            assert await tx.runner.fetchval("SELECT 5") == 5
