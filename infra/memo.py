"""Remembers what is cheap to find again, in a bounded space."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def remember(known: dict[K, V], key: K, value: V, most: int) -> None:
    """A full one starts afresh, so that a read stays a plain lookup which keeps no order."""
    if len(known) >= most:
        known.clear()
    known[key] = value
