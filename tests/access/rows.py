"""Notes every row of a server's database, to find changes and to undo them."""

import asyncio

from models.signals import AccessChanged
from services.search.indexing import catch_up
from services.usage.totals import fold
from tests.support.client import PATIENCE_SECONDS

# Timers write to the tables that are left out. A slow step leaves a draft, which is pruned later.
_COLUMNS = """
SELECT table_name, string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
WHERE table_schema = current_schema() AND is_generated = 'NEVER'
  AND table_name NOT IN ('workers', 'drafts') AND table_name NOT LIKE 'pgqueuer%'
GROUP BY table_name"""
_BUSY = """
SELECT FROM pgqueuer WHERE execute_after <= now()
UNION ALL SELECT FROM turns WHERE outcome IS NULL
UNION ALL SELECT FROM runs WHERE status IN ('QUEUED', 'RUNNING')
UNION ALL SELECT FROM deliveries WHERE status = 'PENDING'"""


class Rows:
    def __init__(self, server):
        self._server = server

    async def note(self):
        self._columns = dict(await self._server.sql(_COLUMNS))
        self._noted = await self._read()
        copies = (f"CREATE TABLE noted.{table} AS TABLE {table}" for table in self._columns)
        await self._server.db.runner.execute(";".join(["CREATE SCHEMA noted", *copies]))

    async def undo(self):
        """Puts back what was noted. Returns the rows that had gone, and those that had come."""
        found = await self._read()
        gone, come = self._noted - found, found - self._noted
        if tables := {table for table, _ in gone | come}:
            steps = ["SET LOCAL session_replication_role = replica"]  # no triggers, no key checks
            for table in tables:
                columns = self._columns[table]
                steps += [
                    f"DELETE FROM {table}",
                    f"INSERT INTO {table} ({columns}) SELECT {columns} FROM noted.{table}",
                ]
            async with self._server.db.transaction() as tx:
                await tx.runner.execute(";".join(steps))
            self._server.app.ctx.bus.publish(AccessChanged())
        return gone, come

    async def _read(self):
        """Once the server has finished whatever it was asked."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while await self._server.sql(_BUSY):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            while await self._server.sql("SELECT FROM usage_pending"):
                await fold(self._server.db)
            await catch_up(self._server.db)
        reads = (f"SELECT '{table}', each::text FROM {table} each" for table in self._columns)
        return set(await self._server.sql(" UNION ALL ".join(reads)))
