"""The job queue: PGQueuer, on our own Postgres. A job's class names its entrypoint."""

import asyncio
import logging
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import msgspec
import pgqueuer
import structlog
from pgqueuer.ports.repository import EntrypointExecutionParameter
from sqlalchemy import column, delete, func, table

from infra.database import Database, DatabaseUnavailable, Queries
from infra.tasks import Tasks

log = structlog.get_logger()

RESTART_SECONDS = 0.5
RETRY_DELAY = timedelta(seconds=1)
_POLL = timedelta(seconds=2)  # also how soon a dead connection is noticed
_WHILE_FULL = timedelta(milliseconds=20)  # between looks for room, which cost no query
_HEARTBEAT_TIMEOUT = timedelta(seconds=5)  # after which a dead process's job is taken again
_LOG = table("pgqueuer_log", column("created"))


class NotNow(Exception):
    """Puts the job back, for this process or another."""


@dataclass(frozen=True, slots=True)
class Job:
    payload: msgspec.Struct
    delay: timedelta = timedelta(0)
    once: str | None = None  # dropped if a job with this key is queued or running


@dataclass(frozen=True)
class Handler:
    kind: type[msgspec.Struct]
    run: Callable[[Any], Coroutine[Any, Any, None]]


async def enqueue(tx: Queries, jobs: Sequence[Job]) -> None:
    """Within a transaction, so that the jobs exist only if it commits."""
    await pgqueuer.Queries.from_asyncpg_connection(tx.runner).enqueue(
        [type(job.payload).__name__ for job in jobs],
        [msgspec.json.encode(job.payload) for job in jobs],
        [0] * len(jobs),
        [job.delay for job in jobs],
        [job.once for job in jobs],
        on_conflict="skip",
    )


async def prune_log(db: Queries) -> None:
    await db.run(delete(_LOG).where(_LOG.c.created < func.now() - timedelta(hours=1)))


async def work(
    db: Database,
    tasks: Tasks,
    handlers: Sequence[Handler],
    room: Callable[[], int] = lambda: sys.maxsize,
) -> None:
    """Take jobs until cancelled, never more than there is `room` for.

    PGQueuer does not reconnect, so it is started again.
    """
    # It prints tracebacks for as long as an outage lasts. What matters is logged here.
    logging.getLogger("pgqueuer").setLevel(logging.CRITICAL)
    while True:
        try:
            connection = await db.connect()
            try:
                await _Manager(connection, tasks, handlers, room).run(
                    dequeue_timeout=_POLL,
                    heartbeat_timeout=_HEARTBEAT_TIMEOUT,
                    shutdown_on_listener_failure=True,
                    log_aggregation_interval=timedelta(0),
                )
            finally:
                connection.terminate()
        except DatabaseUnavailable:
            pass
        except Exception as error:
            log.warning("the job queue is restarting", reason=error)
        await asyncio.sleep(RESTART_SECONDS)


class _Driver(pgqueuer.AsyncpgDriver):
    """Passes on one notice between two looks at the queue. PGQueuer would look once for each."""

    has_noticed = False

    async def add_listener(self, channel: str, callback: Callable[[Any], None]) -> None:
        def merging(payload: Any) -> None:
            if "table_changed_event" in payload:
                if self.has_noticed:
                    return
                self.has_noticed = True
            callback(payload)

        await super().add_listener(channel, merging)


class _Manager(pgqueuer.QueueManager):
    def __init__(
        self, connection: Any, tasks: Tasks, handlers: Sequence[Handler], room: Callable[[], int]
    ) -> None:
        self._driver = _Driver(connection)
        super().__init__(pgqueuer.Queries(self._driver))
        self._room = room
        self._is_full = False
        for handler in handlers:
            self.entrypoint(handler.kind.__name__)(_retrying(tasks, handler))

    async def fetch_jobs(
        self, batch_size: int, global_concurrency_limit: int | None, heartbeat_timeout: timedelta
    ) -> AsyncGenerator[pgqueuer.Job, None]:
        kinds = dict.fromkeys(self.entrypoint_registry, EntrypointExecutionParameter(0))
        in_hand = self.job_context  # these have yet to take their room
        while True:
            self._driver.has_noticed = False
            if (most := min(batch_size, self._room() - len(in_hand))) <= 0:
                break
            jobs = await self.queries.dequeue(
                most, kinds, self.queue_manager_id, global_concurrency_limit, heartbeat_timeout
            )
            if not jobs:
                break
            for job in jobs:
                yield job
        self._is_full = most <= 0

    async def _effective_dequeue_timeout(self, dequeue_timeout: timedelta) -> timedelta:
        if self._is_full:
            return _WHILE_FULL
        return await super()._effective_dequeue_timeout(dequeue_timeout)

    async def log_failure(self, *_: Any, **__: Any) -> None:
        """Would drop a job that could not be put back. Left alone, it is taken again."""

    async def verify_structure(self) -> None:
        """Our migrations own its tables."""


def _retrying(tasks: Tasks, handler: Handler) -> Callable[[pgqueuer.Job], Awaitable[None]]:
    """PGQueuer drops the job of a handler that raises anything else, or is cancelled."""

    async def run(job: pgqueuer.Job) -> None:
        try:
            payload = msgspec.json.decode(job.payload or b"", type=handler.kind)
            await tasks.start(handler.run(payload))  # PGQueuer would wait for it at a shutdown
        except (NotNow, asyncio.CancelledError):
            raise pgqueuer.RetryRequested from None
        except DatabaseUnavailable:
            raise pgqueuer.RetryRequested(RETRY_DELAY) from None
        except Exception:
            log.exception("a job failed, and will be tried again", job=handler.kind.__name__)
            raise pgqueuer.RetryRequested(RETRY_DELAY * min(1 + job.attempts, 60)) from None

    return run
