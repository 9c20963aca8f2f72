"""Ends the transactions of a process that has frozen, where Postgres's own time limit does not.

That limit runs only between statements. A process can also freeze after preparing a statement, or
while a long result is sent to it, and its locks would then be held until it woke.
"""

from datetime import timedelta

import structlog
from sqlalchemy import column, func, select, table

from infra.database import FROZEN_SECONDS, Queries, Statement, as_record
from models.turns import workers

log = structlog.get_logger()

_backends = table(
    "pg_stat_activity",
    *map(column, ("pid", "datname", "usename", "application_name")),
    *map(column, ("wait_event_type", "xact_start", "state_change")),
).c
_lapsed = select(workers.c.id).where(workers.c.expires_at < func.now())
_frozen = select(_backends.pid).where(
    _lapsed.exists(),  # which spares Postgres the rest, nearly always
    _backends.application_name.in_(_lapsed),
    _backends.datname == func.current_database(),  # a copy has its original's leases, lapsed
    _backends.usename == func.session_user(),  # we may not end any other's
    _backends.xact_start.is_not(None),
    _backends.wait_event_type == "Client",
    _backends.state_change < func.now() - timedelta(seconds=FROZEN_SECONDS),
)
_END = Statement(_frozen.with_only_columns(func.pg_terminate_backend(_backends.pid)), as_record)


async def end_frozen_transactions(db: Queries) -> None:
    if ended := await db.all(_END):
        log.warning("ended the transactions of a frozen server", count=len(ended))
