"""Finds many values in a text, in time that does not grow with their number."""

import heapq
from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import AnyStr

ONE_BY_ONE = 100  # values, which `find` seeks in the time that Python takes to walk the text once


def occurrences(text: AnyStr, values: Collection[AnyStr]) -> Iterator[tuple[int, int]]:
    """Spans, by their starts, that together cover just what the values do. They may overlap."""
    ranked = sorted(values, key=len, reverse=True)
    searches = [_of_one(text, value) for value in ranked[:ONE_BY_ONE]]
    if rest := ranked[ONE_BY_ONE:]:
        searches.append(_of_many(text, sorted(rest)))
    return heapq.merge(*searches)


def _of_one(text: AnyStr, value: AnyStr) -> Iterator[tuple[int, int]]:
    """Where it overlaps itself it repeats, and only what the repeats add is compared."""
    size, start = len(value), text.find(value)
    while start >= 0:
        end, following = start + size, text.find(value, start + 1)
        if 0 <= following < end:
            added = value[start - following :]
            while text.startswith(added, end):
                end += len(added)
                added *= 2
            following = text.find(value, end - size + 1)
        yield start, end
        start = following


def _of_many(text: AnyStr, ordered: list[AnyStr]) -> Iterator[tuple[int, int]]:
    """The longest value at each place. It begins the last one that sorts no later than the text."""
    head = min(map(len, ordered))
    longest = {value[:head]: len(value) for value in sorted(ordered, key=len)}
    beginnings = [*_beginnings(ordered)]
    for at in range(len(text)):
        if size := longest.get(text[at : at + head]):
            ahead = text[at : at + size]
            place = bisect_right(ordered, ahead) - 1
            while place >= 0 and not ahead.startswith(ordered[place]):
                place = beginnings[place]
            if place >= 0:
                yield at, at + len(ordered[place])


def _beginnings(ordered: list[AnyStr]) -> Iterator[int]:
    """For each value, the place of the longest other one with which it begins, or -1."""
    chain: list[int] = []
    for place, value in enumerate(ordered):
        while chain and not value.startswith(ordered[chain[-1]]):
            chain.pop()
        yield chain[-1] if chain else -1
        chain.append(place)
