"""Brings a database up to the newest migration."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import asyncpg

from infra.database import Database
from infra.errors import StartupError

if TYPE_CHECKING:
    from alembic.config import Config

T = TypeVar("T")

FOLDER = Path(__file__).parent
MIGRATION_LOCK = 0x616E7469_00000001


def revisions() -> list[str]:
    """Read from the file names, so that a start with nothing to migrate never loads Alembic."""
    return sorted(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))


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
        raise StartupError(
            f"The database is at revision {revision}, which this Antiphon does not know. "
            "Upgrade Antiphon, or give it a database of its own."
        )
    return revision


async def migrate(db: Database) -> None:
    if await current_revision(db) == revisions()[-1]:
        return
    from alembic import command
    from sqlalchemy.exc import DBAPIError

    try:
        await with_alembic(db, lambda config: command.upgrade(config, "head"))
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0].rpartition(">: ")[2]
        raise StartupError(
            f"Cannot migrate the database ({reason}). "
            "ANTIPHON_DATABASE_URL must name a database of Antiphon's own, with CREATE rights."
        ) from None


async def with_alembic(db: Database, work: Callable[["Config"], T]) -> T:
    """Run Alembic commands in one transaction, one process at a time."""
    from alembic.config import Config
    from sqlalchemy import NullPool, text
    from sqlalchemy.ext.asyncio import create_async_engine

    config = Config()
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=db.connect, poolclass=NullPool
    )
    async with engine.begin() as connection:
        await connection.execute(text(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"))
        config.attributes["connection"] = connection.sync_connection
        return await connection.run_sync(lambda _: work(config))
