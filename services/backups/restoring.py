"""Loads a backup into an empty database, in one transaction with its migrations."""

import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from alembic import command
from alembic.config import Config
from sqlalchemy.util import await_only

from infra.archive import Archive
from infra.connections import use_our_json
from infra.copying import SETTINGS, Connection, copy_in, names_of, tables_of
from infra.database import Database, Queries
from infra.errors import StartupError
from infra.progress import progress
from models.migrations import revisions, with_alembic
from services.lease import keep_servers_out

T = TypeVar("T")


async def require_empty(connection: Connection) -> None:
    if not await keep_servers_out(Queries(connection)):
        raise StartupError(
            "A server is running on the database that was to be filled. Name a new, empty one, "
            "with ANTIPHON_DATABASE_URL or --data-dir."
        )
    if await tables_of(connection):
        raise StartupError(
            "The database that was to be filled has tables already, and is left as it is. Name a "
            "new, empty one, with ANTIPHON_DATABASE_URL or --data-dir."
        )


async def load(db: Database, archive: Archive, finish: Callable[[Connection], Awaitable[T]]) -> T:
    """`finish` comes last before the commit, and sees the newest schema."""

    def work(config: Config) -> T:
        connection = config.attributes["connection"].connection.driver_connection
        await_only(require_empty(connection))
        await_only(connection.execute(SETTINGS))
        command.upgrade(config, archive.manifest.revision)
        await_only(_fill(connection, archive))
        if archive.manifest.revision != revisions()[-1]:
            with progress(f"Migrating from revision {archive.manifest.revision}"):
                command.upgrade(config, "head")
        await_only(_analyze(connection))
        await_only(use_our_json(connection))  # SQLAlchemy has put its own codecs in their place
        return await_only(finish(connection))

    return await with_alembic(db, work)


async def _fill(connection: Connection, archive: Archive) -> None:
    ours, held = {table.name for table in await tables_of(connection)}, archive.manifest.tables
    if lacking := sorted(ours - {table.name for table in held}):
        raise StartupError(f"The backup lacks the table {lacking[0]}. Use another.")
    if others := [table for table in held if table.name not in ours]:
        print(f"Leaving out tables that are not Antiphon's: {names_of(others)}.", file=sys.stderr)
    tables = [table for table in held if table.name in ours]
    await copy_in(connection, tables, archive.manifest.sequences, archive.table)


async def _analyze(connection: Connection) -> None:
    """A server keeps its plans. Without statistics, it would make them for empty tables."""
    tables = await tables_of(connection)
    with progress("Gathering statistics", len(tables)) as count:
        for table in tables:
            await connection.execute(f"ANALYZE {names_of([table])}")
            count(1)
