"""Makes a server do all the background work that it has been left."""

from services import housekeeping, schedules
from services.search.indexing import catch_up
from services.usage.totals import fold
from tests.support.client import eventually

_AT_REST = """SELECT 1 WHERE NOT EXISTS (
  SELECT FROM pgqueuer WHERE execute_after <= now()
  UNION ALL SELECT FROM turns WHERE outcome IS NULL)"""


async def settle(server):
    """Jobs and schedules that are due later are brought forward. A hang ends in a TimeoutError."""
    await server.sql("UPDATE pgqueuer SET execute_after = now()")
    await server.sql("UPDATE triggers SET next_run_at = now() WHERE next_run_at IS NOT NULL")
    await schedules.fire_due(server.app.ctx)
    await eventually(lambda: server.sql(_AT_REST), 60)
    await fold(server.db)
    await catch_up(server.db)
    await housekeeping.purge_deleted_sessions(server.db)
