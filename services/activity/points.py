"""Makes the points of a series, from totals or from the packed facts of runs."""

import re
import sys
from array import array
from bisect import bisect_left, bisect_right
from datetime import datetime
from functools import cache
from itertools import accumulate
from typing import Any

import msgspec

from infra.database import Record
from models.activity import BIN_DIGITS, BIN_RATIO, FACT_BYTES

_BINS = re.compile("." * BIN_DIGITS)


class Point(msgspec.Struct, gc=False):
    """A struct, which is several times quicker to make than a dataclass."""

    starts_at: datetime
    group: str | None
    run_count: int
    failed_count: int
    success_rate: float | None
    p50_duration_ms: float | None
    p95_duration_ms: float | None
    input_tokens: int
    output_tokens: int
    cost_usd: float
    unpriced_count: int


def from_totals(rows: list[Record], starts: list[datetime]) -> list[Point]:
    return [
        Point(
            starts[row["bucket"] - 1],
            row.get("key") or None,
            row["run_count"],
            row["failed_count"],
            _success_rate(row["completed_count"], row["failed_count"]),
            *_percentiles(row["durations"]),
            row["input_tokens"],
            row["output_tokens"],
            row["cost_usd"],
            row["unpriced_count"],
        )
        for row in sorted(rows, key=lambda row: (row["bucket"], row.get("key")))
    ]


def from_facts(
    facts: bytes, group: str | None, starts: list[datetime], start_quarters: list[int]
) -> list[Point]:
    """The facts are oldest first, so a bucket is a slice of each column, which C adds up."""
    quarters, bins = _column(facts, "i", 0), _column(facts, "h", 4)
    outcomes, prices = facts[6::FACT_BYTES], facts[7::FACT_BYTES]
    sent, written, costs = _column(facts, "q", 8), _column(facts, "q", 16), _column(facts, "d", 24)
    points, low, count, last = [], 0, len(quarters), len(starts)
    while low < count:
        after = bisect_right(start_quarters, quarters[low])
        high = bisect_left(quarters, start_quarters[after], low) if after < last else count
        failed, took = outcomes.count(b"F", low, high), sorted(bins[low:high])
        timed = high - low - bisect_right(took, 0)
        points.append(
            Point(
                starts[after - 1],
                group,
                high - low,
                failed,
                _success_rate(outcomes.count(b"C", low, high), failed),
                _milliseconds(took[-1 - timed // 2] - 1) if timed else None,  # by nearest rank
                _milliseconds(took[-1 - timed // 20] - 1) if timed else None,
                sum(sent[low:high]),
                sum(written[low:high]),
                round(sum(costs[low:high]) * 1e12) / 1e12,  # without the noise of adding floats
                prices.count(b"U", low, high),
            )
        )
        low = high
    return points


def _column(facts: bytes, code: str, offset: int) -> "array[Any]":
    cells = memoryview(facts).cast(code)  # type: ignore[call-overload]
    column = array(code, cells[offset // cells.itemsize :: FACT_BYTES // cells.itemsize].tobytes())
    if sys.byteorder == "little":
        column.byteswap()
    return column


def _success_rate(completed: int, failed: int) -> float | None:
    return completed / (completed + failed) if completed or failed else None


@cache
def _milliseconds(duration_bin: int) -> float:
    return round(BIN_RATIO**duration_bin, 2)


def _percentiles(histogram: str) -> tuple[float | None, float | None]:
    """The 50th and 95th, by nearest rank."""
    if histogram == "0":
        return None, None
    lowest = (len(histogram) - len(histogram.rstrip("0"))) // BIN_DIGITS
    digits = "0" * (-len(histogram) % BIN_DIGITS) + histogram
    bins = _BINS.findall(digits, 0, len(digits) - lowest * BIN_DIGITS)
    reached = list(accumulate(map(int, reversed(bins))))
    p50, p95 = (lowest + bisect_left(reached, reached[-1] * share / 100) for share in (50, 95))
    return _milliseconds(p50), _milliseconds(p95)
