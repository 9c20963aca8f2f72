"""Finds out whether a pooler, such as PgBouncer, lends one backend to several connections."""

from contextlib import AsyncExitStack
from typing import Any

import asyncpg

from infra.errors import StartupError

_ROUNDS = 5  # on a busy pooler, one could come out right by chance


async def require_own_backend(url: str, connection: Any) -> None:
    """Otherwise advisory locks would exclude nobody, and LISTEN would hear nothing.

    A pooler makes up the process id that it announces, so Postgres itself is not probed.
    """
    announced = f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}"
    if await connection.execute(announced) != "SELECT 1" and await _shares_backends(url):
        raise StartupError(
            "ANTIPHON_DATABASE_URL leads to a pooler in transaction or statement mode, where "
            "Antiphon's locks would not hold. Name Postgres itself, or set pool_mode = session."
        )


async def _shares_backends(url: str) -> bool:
    async with AsyncExitStack() as stack:
        pair = []
        for _ in range(2):
            pair.append(connection := await asyncpg.connect(url, statement_cache_size=0))
            stack.push_async_callback(connection.close)
        # Twice in a row, or a pooler that takes two backends in turns would pass.
        seen = {
            (each, await each.fetchval("SELECT pg_backend_pid()"))
            for each in pair * _ROUNDS
            for _ in range(2)
        }
    return not len(seen) == len({backend for _, backend in seen}) == 2
