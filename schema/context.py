"""The context of one operation, and its loaders."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import strawberry
from strawberry.dataloader import DataLoader

from services.access import Caller
from services.context import Context
from services.ports import Shortcut


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T")
R = TypeVar("R", bound=_HasId)
Fetch = Callable[[Context, Caller, list[str]], Awaitable[list[T]]]


@dataclass(slots=True)
class RequestContext:
    """Loaders batch and never cache, so a later mutation or event cannot read a stale row."""

    services: Context
    caller: Caller
    on_socket: bool = False
    only_reads: bool = False  # it came by GET
    last_event_id: str | None = None
    shortcut: Shortcut | None = None  # of a subscription
    _loaders: dict[Hashable, DataLoader[str, Any]] = field(default_factory=dict)
    _known: Mapping[Hashable, Mapping[str, Any]] = field(default_factory=dict)

    @contextmanager
    def knowing(self, known: Mapping[Hashable, Mapping[str, Any]]) -> Iterator[None]:
        """Meanwhile, what was read for this caller along with an event answers its loads."""
        self._known = known
        try:
            yield
        finally:
            self._known = {}

    async def one(self, fetch: Fetch[R], row_id: str | None) -> R | None:
        if row_id is None:
            return None

        async def by_id(ids: list[str]) -> dict[str, R]:
            return {row.id: row for row in await fetch(self.services, self.caller, ids)}

        return await self.load(fetch, by_id, row_id)

    async def many(self, fetch: Fetch[T], parent_field: str, parent_id: str) -> list[T]:
        async def by_parent(ids: list[str]) -> dict[str, list[T]]:
            groups = defaultdict(list)
            for row in await fetch(self.services, self.caller, ids):
                groups[getattr(row, parent_field)].append(row)
            return groups

        return await self.load(fetch, by_parent, parent_id) or []

    def load(
        self,
        batch: Hashable,
        fetch: Callable[[list[str]], Awaitable[Mapping[str, T]]],
        key: str,
    ) -> Awaitable[T | None]:
        """Keys asked for together under the same `batch` share one call of `fetch`."""
        if key in (known := self._known.get(batch, {})):
            return _at_once(known[key])
        if batch not in self._loaders:

            async def load_all(keys: list[str]) -> Sequence[T | None]:
                found = await fetch(list(set(keys)))
                return [found.get(key) for key in keys]

            self._loaders[batch] = DataLoader(load_all, cache=False)
        return self._loaders[batch].load(key)


async def _at_once(value: T) -> T:
    return value


Info = strawberry.Info[RequestContext, None]


def acting(info: Info) -> tuple[Context, Caller]:
    """The first two arguments of every use case."""
    return info.context.services, info.context.caller
