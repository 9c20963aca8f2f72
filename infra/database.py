"""Runs SQLAlchemy statements on asyncpg's own pool, each compiled only once."""

import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import datetime
from enum import StrEnum
from functools import cached_property, lru_cache, partial
from typing import Any, Generic, TypeVar

import asyncpg
import structlog
from pydantic import BaseModel
from sqlalchemy import BindParameter, ClauseElement, func, select
from sqlalchemy.dialects.postgresql.asyncpg import PGCompiler_asyncpg, PGDialect_asyncpg

from infra.batches import BATCH_SETTINGS, Batches
from infra.connections import Checks, open_connection, open_pool
from infra.disk import DiskFull, make_room, postgres_lacked_room
from infra.errors import StartupError
from infra.pool import Pool
from infra.poolers import require_own_backend

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Record = Mapping[str, Any]

FROZEN_SECONDS = 4  # after which a process that froze inside a transaction loses its locks
_BEGIN = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'"
# For a transaction that waits for a thread, which at the limits of its input can take longer.
PATIENTLY = "SET LOCAL idle_in_transaction_session_timeout = '60s'"
# For a transaction. A plan that was made while a table was small would go on reading all of it.
INDEX_SCANS = "SET LOCAL enable_seqscan = off"
# A GIN index needs a bitmap. One that outgrows `work_mem` has every row of its pages checked again.
BITMAP_SCANS = f"{INDEX_SCANS}; SET LOCAL enable_bitmapscan = on; SET LOCAL work_mem = '64MB'"
_DIALECT = PGDialect_asyncpg()  # type: ignore[no-untyped-call]
_OUTAGES = (
    asyncpg.DiskFullError,
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.TooManyConnectionsError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InternalClientError,
)


class DatabaseUnavailable(Exception):
    """The connection failed. A write may or may not have been committed."""


class DatabaseFull(DatabaseUnavailable, DiskFull):
    """Whatever outwaits an outage outwaits this too."""


def as_row(kind: type[M]) -> Callable[[Record], M]:
    """A reader that makes a `kind` of each record, and ignores other columns."""
    return lambda record: kind.__pydantic_validator__.validate_python(dict(record.items()))


def as_record(record: Record) -> Record:
    return record


class _Compiler(PGCompiler_asyncpg):
    def visit_bindparam(self, bindparam: BindParameter[Any], *rest: Any, **options: Any) -> str:
        """The members of our enums are written into the text: some statements have dozens."""
        if isinstance(bindparam.value, StrEnum):
            options["literal_binds"] = True
        return str(super().visit_bindparam(bindparam, *rest, **options))  # type: ignore[no-untyped-call]


class Statement(Generic[T]):
    """A statement with named `bindparam`s, and the way to read its records."""

    def __init__(self, clause: ClauseElement, read: Callable[[Record], T]) -> None:
        self._clause = clause
        self.read = read

    @cached_property
    def _compiled(self) -> tuple[str, list[str], dict[str, Any]]:
        compiled = _Compiler(_DIALECT, self._clause)
        fixed = {
            name: bind.value for bind, name in compiled.bind_names.items() if not bind.required
        }
        return compiled.string, list(compiled.positiontup or ()), fixed

    def bind(self, params: Record) -> tuple[str, list[Any]]:
        sql, names, fixed = self._compiled
        return sql, [fixed[name] if name in fixed else params[name] for name in names]


_CLOCK = Statement[datetime](select(func.now().label("at")), lambda record: record["at"])


class Queries:
    """Runs statements: each by itself on a pool, or together on one connection."""

    def __init__(self, runner: Any) -> None:
        self.runner = runner

    async def all(self, statement: Statement[T], /, **params: Any) -> list[T]:
        sql, arguments = statement.bind(params)
        try:
            records = await self.runner.fetch(sql, *arguments)
        except Exception as error:
            _raise_if_unavailable(error)
            raise
        return [statement.read(record) for record in records]

    async def first(self, statement: Statement[T], /, **params: Any) -> T | None:
        found = await self.all(statement, **params)
        return found[0] if found else None

    async def batched(self, statement: Statement[T], /, **params: Any) -> T | None:
        """`first`, for a brief statement that many run at once. It may be batched with theirs.

        It must never return more than one record, and if it writes, never fewer.
        """
        return await self.first(statement, **params)

    async def run(self, clause: ClauseElement, /) -> list[Record]:
        """Compile and run a statement that holds its own values. For paths that are not hot."""
        return await self.all(Statement(clause, as_record))

    async def clock(self) -> datetime:
        """By Postgres, for which it stands still during a transaction."""
        (at,) = await self.all(_CLOCK)
        return at


class Database(Queries):
    def __init__(
        self,
        url: str,
        pool: "asyncpg.Pool[asyncpg.Record]",
        batches: Batches | None,
        checks: Checks,
    ) -> None:
        self.checks = checks
        self.pool = Pool(pool)
        super().__init__(self.pool)
        self._url = url
        self._batches = batches
        self._batchable = 0  # statements under way

    async def batched(self, statement: Statement[T], /, **params: Any) -> T | None:
        self._batchable += 1
        try:
            if self._batches and self._batchable > 1:  # a quiet process loses no time to this
                record: Any = await self._batches.join(*statement.bind(params))
                if record is not None:
                    return statement.read(record)
            return await self.first(statement, **params)
        except Exception as error:
            _raise_if_unavailable(error)
            raise
        finally:
            self._batchable -= 1

    @asynccontextmanager
    async def transaction(self, planner: str = "") -> AsyncIterator[Queries]:
        with reporting_outages():
            connection = await self.pool.acquire()
            try:
                try:
                    await connection.execute(f"{_BEGIN}; {planner}" if planner else _BEGIN)
                    yield Queries(connection)
                except BaseException:
                    with suppress(Exception):  # a lost connection must not hide a cancellation
                        await connection.execute("ROLLBACK")
                    raise
                if await connection.execute("COMMIT") != "COMMIT":
                    raise RuntimeError("Postgres rolled back, after an error that was swallowed.")
            finally:
                await self.pool.release(connection)

    async def connect(self) -> "asyncpg.Connection[asyncpg.Record]":
        """A connection outside the pool, for what must not wait behind requests."""
        with reporting_outages():
            return await open_connection(self._url, self.checks)


@contextmanager
def reporting_outages() -> Iterator[None]:
    """Around the use of a bare connection. Single statements spell it out, which is quicker."""
    try:
        yield
    except Exception as error:
        _raise_if_unavailable(error)
        raise


def _raise_if_unavailable(error: Exception) -> None:
    # asyncpg reports a closed connection as a plain InterfaceError; its subclasses are our bugs.
    if isinstance(error, _OUTAGES) or type(error) is asyncpg.InterfaceError:
        if postgres_lacked_room(error):
            _report_full_disk(time.monotonic() // 60)
            raise DatabaseFull("its disk is full") from error
        raise DatabaseUnavailable(type(error).__name__) from error


@lru_cache(maxsize=1)
def _report_full_disk(_minute: float) -> None:
    structlog.get_logger().error("Postgres's disk is full; work resumes once there is room")


@asynccontextmanager
async def open_database(url: str, pool_size: int, process_id: str = "") -> AsyncIterator[Database]:
    for_batches = pool_size // 10
    checks: Checks = [partial(require_own_backend, url)]
    try:
        pool = await open_pool(url, 1, pool_size - for_batches, process_id, checks)
    except (OSError, asyncpg.PostgresError) as error:
        if postgres_lacked_room(error):
            raise StartupError(make_room("the database")) from None
        reason = str(error).rstrip(".") or "it did not answer"
        raise StartupError(
            f"Cannot connect to Postgres ({reason}). "
            "Check ANTIPHON_DATABASE_URL, or unset it to use the embedded database."
        ) from None
    except ValueError as error:  # its text may quote the password
        remedy = "write postgresql://user:password@host:5432/name"
        if "root certificate" in str(error):
            remedy = "this sslmode needs sslrootcert, the path of the server's root certificate"
        raise StartupError(f"ANTIPHON_DATABASE_URL is not valid: {remedy}.") from None
    checks.clear()  # the first connection has shown it for all
    batches = None
    try:
        if for_batches:
            batches = Batches(
                await open_pool(url, 0, for_batches, process_id, checks, BATCH_SETTINGS)
            )
        yield Database(url, pool, batches, checks)
    finally:
        pool.terminate()
        if batches:
            await batches.close()
