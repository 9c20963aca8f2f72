"""Cuts a range of time into the hours, days, weeks or months of a zone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from zoneinfo import ZoneInfo

from services.calendar import zone_named
from services.errors import Code, Refusal, invalid

MAX_BUCKETS = 5_000  # half a year of hours
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
Span = tuple[datetime, datetime]


class Interval(StrEnum):
    HOUR = "HOUR"
    DAY = "DAY"
    WEEK = "WEEK"
    MONTH = "MONTH"


_STEPS = {
    Interval.HOUR: timedelta(hours=1),
    Interval.DAY: timedelta(days=1),
    Interval.WEEK: timedelta(days=7),
    Interval.MONTH: timedelta(days=31),
}


def check_range(since: datetime, until: datetime) -> None:
    for field, instant in (("since", since), ("until", until)):
        if not 1970 <= instant.year < 3000:
            raise invalid(field, "must be in the years 1970 to 2999")
    if since >= until:
        raise invalid("since", "must be before `until`, which is now if left out")


def bucket_starts(span: Span, interval: Interval, zone_name: str) -> list[datetime]:
    """In UTC. The first may lie before the range."""
    if (name := zone_named(zone_name)) is None:
        raise invalid("timezone", "must be an IANA time zone, such as Europe/Paris")
    since, until = span
    starts = set()
    for start, *repeat in _local_starts(since, interval, ZoneInfo(name)):
        if start >= until:
            break
        starts.update([start, *(each for each in repeat if each < until)])
        if len(starts) > MAX_BUCKETS + 4:
            break
    first = max(start for start in starts if start <= since)
    kept = sorted(start for start in starts if start >= first)
    if len(kept) > MAX_BUCKETS:
        message = (
            f"That is over {MAX_BUCKETS:,} buckets. Use a longer `interval` or a shorter range."
        )
        raise Refusal(Code.LIMIT_EXCEEDED, message, field="interval")
    return kept


def _local_starts(since: datetime, interval: Interval, zone: ZoneInfo) -> Iterator[list[datetime]]:
    """Each start on the wall clock, with its second occurrence if it is an hour that repeats."""
    wall = since.astimezone(zone).replace(minute=0, second=0, microsecond=0, fold=0)
    if interval == Interval.HOUR:
        wall -= _STEPS[interval]  # the clock may have jumped over the start of this one
    else:
        wall = wall.replace(hour=0)
    if interval == Interval.WEEK:
        wall -= timedelta(days=wall.weekday())
    while True:
        if interval == Interval.MONTH:
            wall = wall.replace(day=1)
        start, again = wall.astimezone(UTC), wall.replace(fold=1).astimezone(UTC)
        yield [start, again] if interval == Interval.HOUR and again > start else [start]
        wall += _STEPS[interval]


def split(edges: list[datetime], slot: timedelta) -> tuple[list[Span], list[Span]]:
    """The spans made of whole slots that no edge cuts, and the spans that remain."""
    whole: list[Span] = []
    rest: list[Span] = []
    for start, end in pairwise(edges):
        low = min(start + (EPOCH - start) % slot, end)
        high = max(end - (end - EPOCH) % slot, low)
        for spans, since, until in ((rest, start, low), (whole, low, high), (rest, high, end)):
            if since < until:
                joins = spans and spans[-1][1] == since
                spans.append((spans.pop()[0] if joins else since, until))
    return whole, rest
