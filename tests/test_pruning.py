"""Bookkeeping that nobody reads goes by itself, and what is still needed stays."""

from services import housekeeping
from tests.support.client import eventually
from tests.support.routines import started_by

AGED_BY = {"pgqueuer_log": "created", "continuations": "last_fired_at", "workers": "expires_at"}


async def test_old_job_logs_continuations_and_leases_are_pruned(server, owner):
    hook = await owner.create_webhook(await owner.create_routine(), continuationKey="id")
    for ticket in (1, 2):
        await owner.run(await started_by(owner, hook, {"id": ticket}))
    await eventually(lambda: server.sql("SELECT WHERE NOT EXISTS (SELECT FROM pgqueuer)"))
    await server.sql("INSERT INTO workers VALUES ('wrk_gone', '2001-01-01')")
    await server.sql("UPDATE continuations SET last_fired_at = '2001-01-01' WHERE key = '1'")
    await server.sql("UPDATE pgqueuer_log SET created = '2001-01-01' WHERE status = 'picked'")

    async def old_or_not():
        return [
            await server.sql(f"SELECT DISTINCT {at} < '2002-01-01' FROM {table} ORDER BY 1")
            for table, at in AGED_BY.items()
        ]

    assert await old_or_not() == [[(False,), (True,)]] * 3
    await housekeeping.prune(server.db, 3600)
    assert await old_or_not() == [[(False,)]] * 3
