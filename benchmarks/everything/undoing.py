"""Puts back the rows that a round changed, so that every round meets the same workspace.

Triggers note each change, which adds some microseconds a row to the times, at every size.
"""

import asyncio
from contextlib import asynccontextmanager

from services.housekeeping import purge_deleted_sessions
from services.search.indexing import catch_up
from services.usage.totals import fold

PATIENCE_SECONDS = 120
MANY_ROWS = 5000
# A table's columns, and those of its key or an index. The tables left out look after themselves.
_TABLES = """
SELECT relname, (
    SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
), (
    SELECT ARRAY(
        SELECT quote_ident(attname) FROM pg_attribute
        WHERE attrelid = indrelid AND attnum = ANY(indkey) AND attnotnull
    ) FROM pg_index WHERE indrelid = pg_class.oid ORDER BY indisprimary DESC LIMIT 1
)
FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
    AND relname NOT IN ('workers', 'drafts', 'usage_pending', 'unindexed_messages')
    AND relname <> 'session_titles'
    AND relname NOT LIKE 'pgqueuer%'"""
_JOURNAL = """
CREATE SCHEMA undo;
CREATE TABLE undo.journal (name text, whole text, change int);
CREATE FUNCTION undo.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_OP <> 'INSERT' THEN INSERT INTO undo.journal SELECT TG_TABLE_NAME, OLD::text, -1; END IF;
    IF TG_OP <> 'DELETE' THEN INSERT INTO undo.journal SELECT TG_TABLE_NAME, NEW::text, 1; END IF;
    RETURN NULL;
END $$;"""
_NOTE = """CREATE TRIGGER undo AFTER INSERT OR UPDATE OR DELETE ON {}
FOR EACH ROW EXECUTE FUNCTION undo.note();"""
_TAKE = """
WITH taken AS (DELETE FROM undo.journal RETURNING *),
net AS (SELECT name, whole, sum(change) AS change FROM taken GROUP BY name, whole)
SELECT name, array_agg(whole) FILTER (WHERE change > 0), array_agg(whole) FILTER (WHERE change < 0)
FROM net GROUP BY name"""
_BUSY = """SELECT EXISTS (
    SELECT FROM pgqueuer WHERE execute_after <= now()
    UNION ALL SELECT FROM turns WHERE outcome IS NULL
    UNION ALL SELECT FROM runs WHERE ended_at IS NULL AND status IN ('QUEUED', 'RUNNING')
    UNION ALL SELECT FROM deliveries WHERE next_attempt_at IS NOT NULL
    UNION ALL SELECT FROM sessions WHERE deleted_at IS NOT NULL
    UNION ALL SELECT FROM usage_pending
    UNION ALL SELECT FROM unindexed_messages)"""


@asynccontextmanager
async def undoing(db):
    """Yields a function to call after each round."""
    tables = {name: rest for name, *rest in await db.runner.fetch(_TABLES)}

    async def undo():
        if await db.runner.fetchval("SELECT EXISTS (SELECT FROM undo.journal)"):
            await settle(db)
            await _put_back(db, tables)

    async def clear_away():
        await _put_back(db, tables)
        await db.runner.execute("DROP SCHEMA undo CASCADE")

    if await db.runner.fetchval("SELECT to_regnamespace('undo') IS NOT NULL"):  # a run was killed
        await clear_away()
    await db.runner.execute(_JOURNAL + "".join(map(_NOTE.format, tables)))
    try:
        yield undo
    finally:
        await clear_away()


async def settle(db):
    """Waits for the server's work, and does now what its timers would do soon."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while await db.runner.fetchval(_BUSY):
            for chore in (purge_deleted_sessions, fold, catch_up):
                await chore(db)
            await asyncio.sleep(0.005)


async def _put_back(db, tables):
    churned = []
    async with db.transaction("SET LOCAL session_replication_role = replica") as tx:
        for name, come, gone in await tx.runner.fetch(_TAKE):
            columns, keys = tables[name]
            given = f"unnest($1::text[]::{name}[]) AS given"
            same = " AND ".join(f"t.{key} = given.{key}" for key in keys)
            delete = f"DELETE FROM {name} t USING {given} WHERE {same} AND t::text = given::text"
            await tx.runner.execute(delete, come)
            insert = f"INSERT INTO {name} ({columns}) SELECT {columns} FROM {given}"
            await tx.runner.execute(insert, gone)
            if len(come or ()) + len(gone or ()) > MANY_ROWS:
                churned.append(name)
    if churned:  # or their dead rows would slow the next case
        await db.runner.execute(f"VACUUM undo.journal, {', '.join(churned)}")
