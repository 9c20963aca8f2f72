"""Runs of one statement that begin at the same moment share a round trip, and a commit."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import asyncpg
import msgspec

# A batch never waits long for one row while it holds others, so it causes no deadlock. The
# keepalives free its rows if our machine vanishes when only a part of it has been sent.
BATCH_SETTINGS = (
    "SET lock_timeout = '20ms'; SET tcp_keepalives_idle = 2; "
    "SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 2"
)
MOST_BYTES = 40_000  # which a socket takes in one write, so a process cannot freeze halfway
_BYTES_AROUND_A_RUN = 500
_SIZED = (str, msgspec.Raw)

_Answer = asyncio.Future[asyncpg.Record | None]


@dataclass(slots=True)
class _Batch:
    sql: str
    runs: dict[_Answer, Sequence[Any]] = field(default_factory=dict)
    size: int = 0

    def answer(self, outcomes: Sequence[asyncpg.Record | Exception | None] = ()) -> None:
        for answer, outcome in zip(self.runs, outcomes or [None] * len(self.runs), strict=True):
            if answer.done():  # its caller has left
                continue
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)


class Batches:
    """Postgres takes far less CPU for them like this than on a connection each."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool  # with BATCH_SETTINGS
        self._sending: set[asyncio.Task[None]] = set()
        self._gathering: dict[str, _Batch] = {}

    async def join(self, sql: str, arguments: Sequence[Any]) -> asyncpg.Record | None:
        """Its record, or None if it is left for the caller to run alone.

        That is so when nothing else joined it, and when the batch failed and was rolled back.
        """
        loop, batch = asyncio.get_running_loop(), self._gathering.get(sql)
        size = _BYTES_AROUND_A_RUN + sum([len(a) for a in arguments if type(a) in _SIZED])
        if batch is None or batch.size + size > MOST_BYTES:
            batch = self._gathering[sql] = _Batch(sql)
            loop.call_soon(self._start, batch)
        answer: _Answer = loop.create_future()
        batch.runs[answer] = arguments
        batch.size += size
        return await answer

    async def close(self) -> None:
        self._pool.terminate()
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    def _start(self, batch: _Batch) -> None:
        if len(batch.runs) > 1:
            self._sending.add(task := asyncio.create_task(self._send(batch)))
            task.add_done_callback(self._sending.discard)
        else:
            self._seal(batch)
            batch.answer()

    def _seal(self, batch: _Batch) -> None:
        if self._gathering.get(batch.sql) is batch:
            del self._gathering[batch.sql]

    async def _send(self, batch: _Batch) -> None:
        """More can join while it waits for a connection."""
        try:
            connection = await self._pool.acquire()
        except Exception:
            batch.answer()
            return
        finally:
            self._seal(batch)
        try:
            records = await connection.fetchmany(batch.sql, list(batch.runs.values()))
            # If one of them found nothing, it cannot be told which.
            batch.answer(records if len(records) == len(batch.runs) else ())
        except Exception as error:
            batch.answer(() if _is_rolled_back(error) else [error] * len(batch.runs))
        finally:
            await self._pool.release(connection)


def _is_rolled_back(error: Exception) -> bool:
    """asyncpg refused an argument, or Postgres a run. After any other error, nobody knows."""
    return isinstance(error, asyncpg.DataError) or getattr(error, "severity_en", "") == "ERROR"
