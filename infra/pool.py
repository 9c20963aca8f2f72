"""asyncpg's pool, with one connection kept at hand."""

from time import monotonic
from typing import Any

import asyncpg


class Pool:
    """Taking a connection and giving it back costs as much as a brief statement does.

    So one stays out of the pool between statements, unless somebody is waiting for it.
    """

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool
        self._at_hand: Any = None
        self.size = pool.get_max_size()
        self.waiting = 0
        self.waited_seconds = 0.0

    @property
    def in_use(self) -> int:
        return self._pool.get_size() - self._pool.get_idle_size() - (self._at_hand is not None)

    async def acquire(self) -> Any:
        connection, self._at_hand = self._at_hand, None
        if connection is not None and await self._is_open(connection):
            return connection
        self.waiting += 1
        began = monotonic()
        try:
            return await self._pool.acquire()
        finally:
            self.waiting -= 1
            self.waited_seconds += monotonic() - began

    async def release(self, connection: Any) -> None:
        await self._pool.release(connection)

    async def fetch(self, sql: str, *arguments: Any) -> list[asyncpg.Record]:
        connection = await self.acquire()
        try:
            records: list[asyncpg.Record] = await connection.fetch(sql, *arguments)
        except BaseException:
            await self.release(connection)
            raise
        if self._at_hand is None and not self.waiting:
            self._at_hand = connection
        else:
            await self.release(connection)
        return records

    async def execute(self, sql: str, *arguments: Any) -> None:
        connection = await self.acquire()
        try:
            await connection.execute(sql, *arguments)
        finally:
            await self.release(connection)

    async def fetchval(self, sql: str, *arguments: Any) -> Any:
        records = await self.fetch(sql, *arguments)
        return records[0][0] if records else None

    async def _is_open(self, connection: Any) -> bool:
        try:
            if not connection.is_closed():
                return True
        except asyncpg.InterfaceError:  # the pool has taken it back, as it does one that breaks
            return False
        await self.release(connection)
        return False
