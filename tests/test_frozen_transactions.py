"""A process that freezes in the middle of a statement, with a session's row locked."""

import asyncio

import pytest

from infra.database import DatabaseUnavailable, open_database
from tests.support.client import PATIENCE_SECONDS

NAMED = "SELECT FROM pg_stat_activity WHERE pid = pg_backend_pid() AND application_name = $1"


async def test_its_locks_are_freed_once_its_lease_has_lapsed(
    server, owner, database_url, empty_database_url
):
    assert await server.sql(NAMED, server.app.ctx.bus.process_id)
    session_id = await owner.create_session()
    await server.sql(
        "INSERT INTO workers VALUES ('wrk_frozen', now()), ('wrk_slow', now() + interval '1 h')"
    )
    async with (
        open_database(database_url, 2, "wrk_slow") as slow,
        open_database(database_url, 2, "wrk_frozen") as frozen,
        # As if our database were a copy of that one, leases and all.
        open_database(empty_database_url, 2, "wrk_frozen") as original,
        slow.transaction() as spared,
        original.transaction() as foreign,
    ):
        await spared.runner.prepare("SELECT 1")
        await foreign.runner.prepare("SELECT 1")
        with pytest.raises(DatabaseUnavailable):
            async with frozen.transaction() as tx:
                await tx.runner.execute("SELECT FROM sessions FOR UPDATE")
                await tx.runner.prepare("SELECT 1")  # the first of a statement's two round trips
                async with asyncio.timeout(2 * PATIENCE_SECONDS):
                    renamed = await owner.update_session(session_id, title="Free")
        assert await spared.runner.fetchval("SELECT 1") == 1
        assert await foreign.runner.fetchval("SELECT 1") == 1
    assert renamed["title"] == "Free"
