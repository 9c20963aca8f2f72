"""Opens the database for a command."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from infra.database import Database, DatabaseFull, DatabaseUnavailable, open_database
from infra.disk import make_room
from infra.embedded_postgres import embedded_postgres, has_database
from infra.errors import StartupError
from infra.settings import Settings, load
from models.migrations import current_revision, migrate

T = TypeVar("T")


def moved_marker(data_dir: Path) -> Path:
    return data_dir / "database-moved"


@contextmanager
def database_url(settings: Settings, data_dir: Path) -> Iterator[str]:
    own = settings.database_url
    if not own and os.path.lexists(marker := moved_marker(data_dir)):
        raise StartupError(
            "The embedded database has been moved. Set ANTIPHON_DATABASE_URL to the new one, or "
            "restore a backup of that into a new --data-dir. To lose all that has happened since "
            f"the move, delete {marker}."
        )
    with nullcontext(own.get_secret_value()) if own else embedded_postgres(data_dir) as url:
        try:
            yield url
        except DatabaseFull:
            raise StartupError(make_room("the database")) from None
        except DatabaseUnavailable as error:
            raise StartupError(
                f"Lost the connection to Postgres ({error}). Check that it is up and has "
                "connections to spare, then try again."
            ) from None


def on_database(settings: Settings, data_dir: Path, work: Callable[[Database], Awaitable[T]]) -> T:
    """Run `work` on the database as it is, whether or not a server is using it."""

    async def run(url: str) -> T:
        async with open_database(url, pool_size=2) as db:
            return await work(db)

    with database_url(settings, data_dir) as url:
        return asyncio.run(run(url))


def with_database(
    data_dir: Path,
    work: Callable[[Database], Awaitable[T]],
    *,
    create: bool = False,
    as_it_is: bool = False,
    settings: Settings | None = None,
) -> T:
    """Run `work` on the database, migrated unless `as_it_is`. Without `create`, it must exist."""
    settings = settings or load(Settings)
    if not settings.database_url and not has_database(data_dir):
        if not create:
            raise StartupError(
                f"There is no database in {data_dir.absolute()}. "
                "Give the server's --data-dir, or its ANTIPHON_DATABASE_URL."
            )
        print(f"Making a new database in {data_dir.absolute()}.", file=sys.stderr)

    async def migrated(db: Database) -> T:
        if not create and await current_revision(db) is None:
            raise StartupError(
                "Antiphon has never used this database. "
                "Give the server's --data-dir, or its ANTIPHON_DATABASE_URL."
            )
        if not as_it_is:
            await migrate(db)
        return await work(db)

    return on_database(settings, data_dir, migrated)
