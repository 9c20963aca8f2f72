"""Writes that would queue for one lock, so that those which gather meanwhile share a commit."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from infra.database import Database, Queries
from infra.tasks import Tasks

T = TypeVar("T")

ITEMS_AT_ONCE = 100
COMMITS_AT_ONCE = 4  # so that a burst on many keys leaves connections for chats


class SharedCommits(Generic[T]):
    def __init__(
        self, db: Database, tasks: Tasks, write: Callable[[Queries, str, list[T]], Awaitable[None]]
    ) -> None:
        self._db = db
        self._tasks = tasks
        self._write = write
        self._waiting: dict[str, list[tuple[T, asyncio.Future[None]]]] = {}
        self._committing = asyncio.Semaphore(COMMITS_AT_ONCE)

    def add(self, key: str, item: T) -> asyncio.Future[None]:
        """Done once it is committed. Await it under a shield, since it must not be cancelled."""
        if key not in self._waiting:
            self._waiting[key] = []
            self._tasks.spawn(self._drain(key))
        stored = asyncio.Future[None]()
        self._waiting[key].append((item, stored))
        return stored

    async def _drain(self, key: str) -> None:
        waiting = self._waiting[key]
        while waiting:
            async with self._committing:
                batch = waiting[:ITEMS_AT_ONCE]
                del waiting[:ITEMS_AT_ONCE]
                try:
                    async with self._db.transaction() as tx:
                        await self._write(tx, key, [item for item, _ in batch])
                except Exception as error:
                    for _, stored in batch:
                        stored.set_exception(error)
                else:
                    for _, stored in batch:
                        stored.set_result(None)
        del self._waiting[key]
