"""Gets the database to a migration alone, so that no code runs on tables that it does not know."""

import asyncio
import time
from typing import Any

from infra.errors import StartupError

SERVER_LOCK = 0x616E7469_00000003  # which every server and worker holds
MAKE_WAY = "antiphon_make_way"  # a channel; its payload is the revision that is to come
LOCK_SECONDS = 5  # the longest wait for a table
LAPSE_SECONDS = 7  # by when a killed process's lease is over
LEAVING_SECONDS = 20  # twice what a process takes to stop
IN_USE = (
    "Cannot migrate the database while a long transaction, such as a backup, uses its tables. "
    "Nothing was changed. Try again once that has ended."
)
_POLL_SECONDS = 0.1

# Autovacuum has no user, and gives way by itself.
_TRANSACTIONS = """
    SELECT virtualtransaction FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'relation' AND datname = current_database()
    AND usesysid IS NOT NULL AND pid <> pg_backend_pid()"""
# A process that is reconnecting has no lock for a moment, but still has its lease.
_IS_ALONE = f"""
    SELECT pg_try_advisory_lock({SERVER_LOCK}) AND NOT EXISTS (
        SELECT FROM workers WHERE expires_at - now() BETWEEN '0 s' AND '{LAPSE_SECONDS} s')"""


async def exclude_others(connection: Any, revision: str, *, ask: bool) -> None:
    """Until the connection closes. With `ask`, older processes hand their turns over and stop."""
    await _outwait_transactions(connection)  # first, or they would stop for nothing
    deadline = time.monotonic() + (LEAVING_SECONDS if ask else LAPSE_SECONDS)
    while not await connection.fetchval(_IS_ALONE):
        if time.monotonic() > deadline:
            raise StartupError(
                "An older Antiphon is using this database, so it was not migrated. "
                "Stop the older servers and workers, then try again."
            )
        if ask:
            await connection.execute("SELECT pg_notify($1, $2)", MAKE_WAY, revision)
        await asyncio.sleep(_POLL_SECONDS)
    await connection.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'")


async def _outwait_transactions(connection: Any) -> None:
    """Those that are open now. It takes no lock, so nobody queues behind it."""
    deadline = time.monotonic() + LOCK_SECONDS
    still_open = set(await connection.fetch(_TRANSACTIONS))
    while still_open := still_open.intersection(await connection.fetch(_TRANSACTIONS)):
        if time.monotonic() > deadline:
            raise StartupError(IN_USE)
        await asyncio.sleep(_POLL_SECONDS)
