"""Opens the database for a command."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from infra.database import Database, open_database
from infra.embedded_postgres import embedded_postgres
from infra.settings import Settings, load
from models.migrations import migrate

T = TypeVar("T")


def database_url(settings: Settings, data_dir: Path) -> AbstractContextManager[str]:
    if settings.database_url:
        return nullcontext(settings.database_url.get_secret_value())
    return embedded_postgres(data_dir)


def with_database(data_dir: Path, work: Callable[[Database], Awaitable[T]]) -> T:
    """Run `work` on the migrated database, whether or not a server is using it."""

    async def run(url: str) -> T:
        async with open_database(url, pool_size=2) as db:
            await migrate(db)
            return await work(db)

    with database_url(load(Settings), data_dir) as url:
        return asyncio.run(run(url))
