"""Copies whole tables out of Postgres and into it.

pg_dump would not do: the one that comes with Antiphon has no TLS, and what one version dumps an
older server may refuse. COPY's text is the same in every version, and migrations give the schema.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import IO, TypeAlias

import asyncpg

from infra.archive import Table
from infra.file_store import PIECE_BYTES
from infra.progress import progress

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

# Whatever the server's defaults are, the text means the same, and a long copy is not cut off.
SETTINGS = """
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"""
# Managed servers put their extensions' tables beside ours.
_OURS = """
SELECT c.* FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE nspname = current_schema() AND relkind = 'r' AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')"""
_TABLES = f"""
SELECT relname, greatest(reltuples, 0)::bigint, (
    SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute
    WHERE attrelid = ours.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '')
FROM ({_OURS}) ours ORDER BY relname"""
_SEQUENCES = """
SELECT sequencename, last_value FROM pg_sequences
WHERE schemaname = current_schema() AND last_value IS NOT NULL"""
# Each with the statement that takes it away, and the one that brings it back.
_FOREIGN_KEYS = f"""
SELECT format('ALTER TABLE %I DROP CONSTRAINT %I', relname, conname),
    format('ALTER TABLE %I ADD CONSTRAINT %I %s', relname, conname, pg_get_constraintdef(k.oid))
FROM pg_constraint k JOIN ({_OURS}) ours ON ours.oid = conrelid WHERE contype = 'f'"""
_INDEXES = f"""
SELECT format('DROP INDEX %s', indexrelid::regclass), concat(pg_get_indexdef(indexrelid), (
    SELECT string_agg(
        format('; ALTER INDEX %s ALTER %s SET STATISTICS %s', attrelid::regclass, attnum,
            attstattarget), '')
    FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0))
FROM pg_index JOIN ({_OURS}) ours ON ours.oid = indrelid
WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')"""
_TRIGGERS = f"""
SELECT format('ALTER TABLE %I DISABLE TRIGGER USER', relname),
    format('ALTER TABLE %I ENABLE TRIGGER USER', relname)
FROM ({_OURS}) ours WHERE relhastriggers"""


async def tables_of(connection: Connection) -> list[Table]:
    """Their numbers of rows are the planner's estimates."""
    return [Table(name, columns, rows) for name, rows, columns in await connection.fetch(_TABLES)]


async def sequences_of(connection: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_SEQUENCES)}


def names_of(tables: list[Table]) -> str:
    return ", ".join('"{}"'.format(table.name.replace('"', '""')) for table in tables)


@asynccontextmanager
async def snapshot(connection: Connection) -> AsyncIterator[None]:
    """One moment of the database. It holds up migrations, and no read or write.

    After an error, close the connection: one whose COPY was cut short cannot roll back.
    """
    # Before the first query fixes the moment: a table rewritten after it would look empty.
    lock = f"LOCK {names_of(await tables_of(connection))} IN ACCESS SHARE MODE"
    await connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {SETTINGS}; {lock}")
    yield
    await connection.execute("COMMIT")


async def copy_out(connection: Connection, create: Callable[[str], IO[bytes]]) -> list[Table]:
    tables = await tables_of(connection)
    with progress("Copying rows", sum(table.rows for table in tables)) as count:
        for table in tables:
            with create(table.name) as file:

                async def write(piece: bytes, file: IO[bytes] = file) -> None:
                    file.write(piece)
                    count(piece.count(b"\n"))

                said = await connection.copy_from_table(
                    table.name, columns=table.columns, output=write
                )
            table.rows = int(said.removeprefix("COPY "))
    return tables


async def copy_in(
    connection: Connection,
    tables: list[Table],
    sequences: dict[str, int],
    read: Callable[[str], IO[bytes]],
) -> None:
    """Within a transaction, by the tables' owner. What the tables held is replaced.

    Triggers are off, since what they write is among the rows. Indexes and foreign keys are made
    afterwards, which is quicker and lets the tables come in any order.
    """
    obstacles = [
        pair
        for kind in (_FOREIGN_KEYS, _INDEXES, _TRIGGERS)
        for pair in await connection.fetch(kind)
    ]
    await connection.execute("; ".join(away for away, _ in obstacles))
    await connection.execute(f"TRUNCATE {names_of(tables)}")
    with progress("Loading rows", sum(table.rows for table in tables)) as count:

        async def pieces(name: str) -> AsyncIterator[bytes]:
            with read(name) as file:
                while piece := file.read(PIECE_BYTES):
                    yield piece
                    count(piece.count(b"\n"))

        for table in tables:
            await connection.copy_to_table(
                table.name, columns=table.columns, source=pieces(table.name), freeze=True
            )
    await connection.executemany(
        "SELECT setval(to_regclass(quote_ident($1)), $2)", list(sequences.items())
    )
    with progress("Building indexes", len(obstacles)) as count:
        for _, back in reversed(obstacles):
            await connection.execute(back)
            count(1)
