"""An owner for background tasks."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

import structlog

from infra.database import DatabaseUnavailable

T = TypeVar("T")
log = structlog.get_logger()

MANY = 500


class Tasks:
    """Keeps its tasks alive, and cancels them on leaving. One's failure ends no other."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> "Tasks":
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start work whose result or error the caller will read."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Start work that nobody waits for. Its failure is logged."""
        task = self.start(work)
        task.add_done_callback(_log_failure)
        return task

    def every(self, seconds: float, work: Callable[[], Awaitable[object]]) -> None:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await work()
                except Exception as error:
                    _report(error)

        self.spawn(repeat())

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()  # a caller that has left no longer reads it


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """Go through many items, letting other tasks run in between."""
    for count, item in enumerate(items, 1):
        yield item
        if count % 250 == 0:
            await asyncio.sleep(0)


async def sized(items: int, work: Callable[..., T], *arguments: Any) -> T:
    """Pure work on so many items: in a thread if they are many, and else at once."""
    return work(*arguments) if items < MANY else await asyncio.to_thread(work, *arguments)


def _log_failure(task: asyncio.Task[object]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _report(error)


def _report(error: BaseException) -> None:
    if not isinstance(error, DatabaseUnavailable):  # the lease logs an outage, once
        log.error("background work failed", exc_info=error)
