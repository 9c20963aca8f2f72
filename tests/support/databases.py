"""Makes each test's database, as a copy of one that is already migrated."""

import asyncio
import itertools
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import asyncpg

from infra.database import open_database
from models.migrations import migrate


class Databases:
    """Keeps one connection for all tests, and so a loop of its own, which runs between theirs."""

    def __init__(self, cluster, loop, connection):
        self._cluster, self._loop, self._connection = cluster, loop, connection
        self._numbers = itertools.count()

    @contextmanager
    def copy_of(self, template):
        name = f"test_{next(self._numbers)}"
        yield self.create(name, template)
        self._execute(f"DROP DATABASE {name} (FORCE)")

    def create(self, name, template):
        # Copying files costs half as much as the default, which goes through the log.
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        return self._cluster.replace(f"{urlsplit(self._cluster).path}?", f"/{name}?")

    def _execute(self, statement):
        self._loop.run_until_complete(self._connection.execute(statement))


@contextmanager
def databases_of(cluster):
    with closing(asyncio.new_event_loop()) as loop:
        connection = loop.run_until_complete(asyncpg.connect(cluster))
        databases = Databases(cluster, loop, connection)
        loop.run_until_complete(_migrate(databases.create("migrated", "template0")))
        yield databases
        loop.run_until_complete(connection.close())


async def _migrate(url):
    async with open_database(url, 2) as db:
        await migrate(db)
