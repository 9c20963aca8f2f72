"""Statements that run at the same moment are batched, and each gets what it would get alone."""

import asyncio
from contextlib import asynccontextmanager

import asyncpg
import pytest
from sqlalchemy import Integer, bindparam, column, func, select, table, update

from infra.database import DatabaseUnavailable, Statement, open_database

COUNTERS = table("counters", column("id", Integer), column("n", Integer))
ITS = COUNTERS.c.id == bindparam("which")
READ = Statement(select(COUNTERS.c.id).where(ITS), tuple)
ADD = Statement(
    update(COUNTERS)
    .where(ITS)
    .values(n=COUNTERS.c.n + bindparam("more"))
    .returning(COUNTERS.c.id, func.txid_current()),
    tuple,
)
WAIT = Statement(select(func.pg_advisory_xact_lock(1)), tuple)
DIE = Statement(select(func.pg_terminate_backend(func.pg_backend_pid())), tuple)


@asynccontextmanager
async def busy_database(url):
    """With a statement under way, since a quiet process makes no batches."""
    async with open_database(url, pool_size=10) as db:
        holder = await db.connect()
        await holder.execute("SELECT pg_advisory_lock(1)")
        waiting = asyncio.create_task(db.batched(WAIT))
        await asyncio.sleep(0)
        try:
            yield db
        finally:
            await holder.close()
            await waiting


async def test_a_batch_is_like_its_statements_run_alone(database_url):
    async with busy_database(database_url) as db:
        await db.runner.execute(
            "CREATE TABLE counters (id int, n int CHECK (n >= 0));"
            "INSERT INTO counters SELECT generate_series(0, 2), 0"
        )

        def add(*amounts):
            return [
                asyncio.create_task(db.batched(ADD, which=which, more=more))
                for which, more in enumerate(amounts)
            ]

        async def counts():
            return [n for (n,) in await db.runner.fetch("SELECT n FROM counters ORDER BY id")]

        ids, transactions = zip(*await asyncio.gather(*add(1, 2, 3)), strict=True)
        assert (ids, len(set(transactions))) == ((0, 1, 2), 1)
        reads = [db.batched(READ, which=which) for which in (2, 7, 0)]
        assert await asyncio.gather(*reads) == [(2,), None, (0,)]

        for wrong, error in ((-9, asyncpg.CheckViolationError), ("x", asyncpg.DataError)):
            first, second, third = await asyncio.gather(*add(1, wrong, 1), return_exceptions=True)
            assert (first[0], type(second), third[0]) == (0, error, 2)
        assert await counts() == [3, 2, 5]

        async with db.transaction() as tx:  # a locked row holds up only its own statement
            await tx.runner.execute(
                "SET LOCAL idle_in_transaction_session_timeout = 0;"
                "SELECT FROM counters WHERE id = 1 FOR UPDATE"
            )
            first, second, third = add(1, 1, 1)
            await asyncio.gather(first, third)
            assert await counts() == [4, 2, 6]
        await second
        assert await counts() == [4, 3, 6]

        leaving, *staying = add(0, 1, 1)
        await asyncio.sleep(0)
        leaving.cancel()
        await asyncio.gather(*staying)
        assert await counts() == [4, 4, 7]


async def test_a_batch_whose_outcome_is_unknown_is_not_run_again(database_url, monkeypatch):
    async with busy_database(database_url) as db:
        monkeypatch.delattr("infra.database.Queries.first")
        for dying in [asyncio.create_task(db.batched(DIE)) for _ in range(2)]:
            with pytest.raises(DatabaseUnavailable):
                await dying
