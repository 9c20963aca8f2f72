"""asyncpg's pool, with a few connections kept at hand."""

from time import monotonic
from typing import Any

import asyncpg

_MOST_AT_HAND = 2  # a turn begins with a write and a read at once


class Pool:
    """Taking a connection and giving it back costs as much as a brief statement does.

    So some stay out of the pool between statements, unless somebody is waiting for one.
    """

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool
        self._at_hand: list[Any] = []
        self.size = pool.get_max_size()
        self.waiting = 0
        self.waited_seconds = 0.0

    @property
    def in_use(self) -> int:
        return self._pool.get_size() - self._pool.get_idle_size() - len(self._at_hand)

    async def acquire(self) -> Any:
        while self._at_hand:
            if await self._is_open(connection := self._at_hand.pop()):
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
        if len(self._at_hand) < _MOST_AT_HAND and not self.waiting:
            self._at_hand.append(connection)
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
