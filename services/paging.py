"""Page sizes and cursors."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from sqlalchemy import Integer, bindparam

from services.errors import Code, Refusal, invalid, too_large

T = TypeVar("T")
K = TypeVar("K")

MAX_PAGE_SIZE = 100
MAX_ANSWER_CHARACTERS = 64_000_000
LIMIT = bindparam("page_limit", type_=Integer)


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    rows: list[T]
    has_previous: bool
    has_next: bool
    key: Callable[[T], object]

    def cursor(self, row: T) -> str:
        return base64.urlsafe_b64encode(msgspec.json.encode(self.key(row))).decode()


def answer_too_large() -> Refusal:
    message = (
        f"The answer would exceed {MAX_ANSWER_CHARACTERS:,} characters. Ask for smaller pages."
    )
    return Refusal(Code.LIMIT_EXCEEDED, message)


def rows_to_fetch(field: str, size: int) -> int:
    """One more than the page, which shows whether another follows."""
    if size > MAX_PAGE_SIZE:
        raise too_large(field, f"{MAX_PAGE_SIZE} items a page")
    if size < 1:
        raise invalid(field, f"must be 1 to {MAX_PAGE_SIZE}")
    return size + 1


def forward_page(
    rows: list[T], size: int, after: str | None, key: Callable[[T], object]
) -> Page[T]:
    return Page(rows[:size], after is not None, len(rows) > size, key)


def forward_pages(
    parent_ids: list[str],
    rows: Iterable[tuple[str, T]],
    size: int,
    after: str | None,
    key: Callable[[T], object],
) -> dict[str, Page[T]]:
    """A page for each parent, from rows that each come with their parent's id."""
    found: dict[str, list[T]] = {parent_id: [] for parent_id in parent_ids}
    for parent_id, row in rows:
        found[parent_id].append(row)
    return {parent_id: forward_page(its, size, after, key) for parent_id, its in found.items()}


def read_cursor(field: str, cursor: str, kind: type[K]) -> K:
    """`kind` carries the constraints that tell this list's cursors from another's."""
    try:
        key = msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=kind)
    except (ValueError, msgspec.DecodeError):
        raise not_a_cursor(field) from None
    # Ours are in UTC. Another offset could put a time outside the calendar.
    parts = key if isinstance(key, tuple) else (key,)
    if any(isinstance(part, datetime) and part.utcoffset() for part in parts):
        raise not_a_cursor(field)
    return key


def not_a_cursor(field: str) -> Refusal:
    return invalid(field, "is not a cursor of this list; pass one from `pageInfo`")
