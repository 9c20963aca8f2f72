"""This process's lease on its turns, and its claim on the database."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import asyncpg
import structlog
from sqlalchemy import BigInteger, bindparam, delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Database, DatabaseUnavailable, Queries, Statement, reporting_outages
from infra.errors import StartupError
from models.base import ID
from models.migrations import revisions
from models.migrations.exclusion import MAKE_WAY, SERVER_LOCK
from models.turns import turns, workers
from services.frozen import end_frozen_transactions

log = structlog.get_logger()

LEASE_SECONDS = 6
RENEW_SECONDS = 2
STALL_SECONDS = 3.5  # between two renewals
SETTLE_SECONDS = 3  # after a stall, in which the other processes renew too
_SERVER_LOCK = bindparam("lock", SERVER_LOCK, type_=BigInteger)


@dataclass(frozen=True, slots=True)
class OpenTurn:
    id: str
    session_id: str
    attempt: int
    stopping: bool


_OPEN = select(
    *turns.c["id", "session_id", "attempt"],
    turns.c.stop_requested_at.is_not(None).label("stopping"),
).where(turns.c.outcome.is_(None))
_ME = bindparam("worker", type_=ID)
_expiry = func.clock_timestamp() + timedelta(seconds=LEASE_SECONDS)
_renewed = insert(workers).values(id=_ME, expires_at=_expiry)
_renewed = _renewed.on_conflict_do_update(index_elements=["id"], set_={"expires_at": _expiry})
_RENEW = Statement(
    _OPEN.where(turns.c.worker_id == _ME).add_cte(_renewed.cte()), lambda row: OpenTurn(**row)
)
_alive = exists().where(workers.c.id == turns.c.worker_id, workers.c.expires_at > func.now())
_LAPSED = Statement(_OPEN.where(turns.c.worker_id != _ME, ~_alive), lambda row: OpenTurn(**row))


async def keep_servers_out(tx: Queries) -> bool:
    """Until the transaction ends. False if one is running."""
    (row,) = await tx.run(select(func.pg_try_advisory_xact_lock(_SERVER_LOCK).label("won")))
    return bool(row["won"])


class Lease:
    """Renewed on a connection of its own, so that a busy pool cannot let it lapse."""

    def __init__(self, db: Database, worker_id: str, *, alone: bool) -> None:
        self.superseded = asyncio.Event()  # a newer Antiphon wants the database, or has it
        self._db = db
        self._worker_id = worker_id
        self._alone = alone
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None
        self._locked = self._is_cut_off = False
        self._renewed_at = self._steady_from = float("-inf")

    async def __aenter__(self) -> "Lease":
        deadline = time.monotonic() + 2  # a killed process's lock takes a moment to go
        await self._connect()
        while not self._locked:
            if time.monotonic() > deadline:
                self._disconnect()
                raise StartupError(
                    "Another Antiphon is using this database. To run several, set "
                    "ANTIPHON_REDIS_URL on all of them; otherwise stop the other one."
                )
            await asyncio.sleep(0.05)
            await self._connect()
        self._db.checks.append(self._refuse_if_migrated)
        if self._alone:
            await self._db.run(delete(workers))  # the lock shows that they are all gone
        await self.renew(lambda _: None)
        if self._alone:
            self._steady_from = self._renewed_at
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            async with asyncio.timeout(RENEW_SECONDS):
                await self._db.run(delete(workers).where(workers.c.id == self._worker_id))
        except (DatabaseUnavailable, TimeoutError):
            log.warning("the lease could not be given back, and will lapse instead")
        self._disconnect()

    def is_held(self) -> bool:
        """False once another process may have taken our turns."""
        return time.monotonic() - self._renewed_at < LEASE_SECONDS

    async def renew(self, reconcile: Callable[[list[OpenTurn]], None]) -> None:
        """`reconcile` learns which turns are still ours before the lease counts as held again."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(LEASE_SECONDS):
                queries = await self._connect()
                reconcile(await queries.all(_RENEW, worker=self._worker_id))
                if time.monotonic() - self._renewed_at > STALL_SECONDS:
                    self._steady_from = time.monotonic() + SETTLE_SECONDS
                self._renewed_at = began
                if self._is_steady():  # here, since the whole pool may be waiting for their locks
                    await end_frozen_transactions(queries)
        except (DatabaseUnavailable, TimeoutError) as error:
            if not self._is_cut_off:
                log.warning("Postgres is not answering; retrying", reason=repr(error))
            self._is_cut_off = True
            self._disconnect()
        else:
            if self._is_cut_off:
                log.info("Postgres is answering again")
            self._is_cut_off = False

    async def lapsed_turns(self) -> list[OpenTurn]:
        """None just after a stall of our own, which may have been the database's and everyone's."""
        if not self._is_steady():
            return []
        lapsed = await self._db.all(_LAPSED, worker=self._worker_id)
        return lapsed if self._is_steady() else []

    def _is_steady(self) -> bool:
        return self._steady_from <= time.monotonic() < self._renewed_at + STALL_SECONDS

    async def _connect(self) -> Queries:
        """Without Redis, processes would not hear each other, so the lock is exclusive."""
        if self._connection is None:
            self._connection = await self._db.connect()
        queries = Queries(self._connection)
        if not self._locked:
            lock = func.pg_try_advisory_lock if self._alone else func.pg_try_advisory_lock_shared
            self._locked = (await queries.run(select(lock(_SERVER_LOCK).label("won"))))[0]["won"]
            await self._watch_for_upgrades(self._connection)
        return queries

    async def _watch_for_upgrades(self, connection: Any) -> None:
        with reporting_outages():
            await connection.add_listener(MAKE_WAY, self._on_make_way)
            await self._refuse_if_migrated(connection)

    def _on_make_way(self, _connection: Any, _pid: int, _channel: str, revision: object) -> None:
        if revision not in revisions():
            self.superseded.set()

    async def _refuse_if_migrated(self, connection: Any) -> None:
        """That can have happened only while this process was cut off, and so had no lock."""
        revision = await connection.fetchval("SELECT version_num FROM alembic_version")
        if revision not in revisions():
            self.superseded.set()
            raise DatabaseUnavailable("a newer Antiphon has migrated it")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.terminate()
        self._connection, self._locked = None, False
