"""Brings a database up to the newest migration."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import asyncpg

from infra.database import Database, reporting_outages
from infra.disk import make_room, postgres_lacked_room
from infra.errors import StartupError, Superseded, reason_of
from models.migrations.exclusion import IN_USE, exclude_others

if TYPE_CHECKING:
    from alembic.config import Config

T = TypeVar("T")

FOLDER = Path(__file__).parent
MIGRATION_LOCK = 0x616E7469_00000001
# Read with the code, since an upgrade may replace the files under a process that goes on forking.
_REVISIONS = sorted(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))


def revisions() -> list[str]:
    """Read from the file names, so that a start with nothing to migrate never loads Alembic."""
    return _REVISIONS


async def current_revision(db: Database) -> str | None:
    """None for an empty database. Refuses one that this code cannot use."""
    try:
        revision: str | None = await db.runner.fetchval("SELECT version_num FROM alembic_version")
    except asyncpg.UndefinedTableError:
        return None
    except asyncpg.InsufficientPrivilegeError:
        raise StartupError(
            "The database's tables belong to another user. Name that user in ANTIPHON_DATABASE_URL."
        ) from None
    if revision and revision not in revisions():
        raise Superseded(
            f"The database is at revision {revision}, which this Antiphon does not know. "
            "Upgrade Antiphon, or give it a database of its own."
        )
    return revision


async def migrate(db: Database, *, succeed: bool = False) -> None:
    """Never under older processes. To `succeed` them is to ask them to stop, and not to refuse."""
    newest = revisions()[-1]
    if await current_revision(db) == newest:
        return
    from alembic import command
    from sqlalchemy.exc import DBAPIError

    def upgrade(config: "Config") -> None:
        if revision:  # a process that connects meanwhile waits, and then sees the new revision
            config.attributes["connection"].exec_driver_sql("LOCK TABLE alembic_version")
        command.upgrade(config, newest)

    connection = await db.connect()
    try:
        with reporting_outages():
            await connection.execute(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
            if (revision := await current_revision(db)) == newest:
                return
            if revision:
                await exclude_others(connection, newest, ask=succeed)
        await _on_connection(connection, upgrade)
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == asyncpg.LockNotAvailableError.sqlstate:
            raise StartupError(IN_USE) from None
        if postgres_lacked_room(error.orig):
            raise StartupError(make_room("the database")) from None
        raise StartupError(
            f"Cannot migrate the database ({reason_of(error)}). "
            "ANTIPHON_DATABASE_URL must name a database of Antiphon's own, with CREATE rights."
        ) from None
    finally:
        connection.terminate()


async def with_alembic(db: Database, work: Callable[["Config"], T]) -> T:
    """Run Alembic commands in one transaction, one process at a time."""
    return await _on_connection(await db.connect(), work)


async def _on_connection(opened: Any, work: Callable[["Config"], T]) -> T:
    """Closes the connection."""
    from alembic.config import Config
    from sqlalchemy import NullPool, text
    from sqlalchemy.ext.asyncio import create_async_engine

    async def give() -> Any:
        return opened

    config = Config()
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    engine = create_async_engine("postgresql+asyncpg://", async_creator=give, poolclass=NullPool)
    async with engine.begin() as connection:
        await connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
        config.attributes["connection"] = connection.sync_connection
        return await connection.run_sync(lambda _: work(config))
