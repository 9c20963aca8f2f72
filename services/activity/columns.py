"""A long list of rows, held a column at a time."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Columns(Generic[T]):
    """A row is made only for a reader that iterates. `by_name` is in the order of its fields."""

    def __init__(self, row: Callable[..., T], by_name: dict[str, list[Any]]) -> None:
        self._row = row
        self.by_name = by_name

    def __len__(self) -> int:
        return len(next(iter(self.by_name.values())))

    def __iter__(self) -> Iterator[T]:
        return map(self._row, *self.by_name.values())
