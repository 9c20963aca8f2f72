"""Counts kept in plain dictionaries, and their Prometheus text.

prometheus_client only writes the text, and loads at the first scrape. Its own counters would add
to every start and every turn, and cannot be read from a sibling process without files.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


@dataclass
class Family:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    samples: list[Sample]


def gauge(name: str, help: str, value: float) -> Family:
    return Family(name, "gauge", help, [Sample(name, {}, value)])


def total(name: str, help: str, value: float) -> Family:
    return Family(name, "counter", help, [Sample(f"{name}_total", {}, value)])


class Counter:
    """Add to `of[values of the labels]`. No client may be able to choose one of those."""

    def __init__(self, name: str, help: str, *labels: str) -> None:
        self._name, self._help, self._labels = name, help, labels
        self.of: defaultdict[tuple[object, ...], float] = defaultdict(int)

    def expecting(self, *series: tuple[object, ...]) -> "Counter":
        """Prometheus sees no increase in a series that first appears at 1."""
        self.of.update(dict.fromkeys(series, 0))
        return self

    def read(self) -> Family:
        samples = [
            Sample(f"{self._name}_total", dict(zip(self._labels, map(str, key), strict=True)), n)
            for key, n in self.of.items()
        ]
        return Family(self._name, "counter", self._help, samples)


class Histogram:
    def __init__(self, name: str, help: str, bounds: Sequence[float]) -> None:
        self._name, self._help, self._bounds = name, help, [*map(float, bounds)]
        self._counts = [0] * (len(bounds) + 1)
        self._sum = 0.0

    def observe(self, value: float) -> None:
        self._counts[bisect_left(self._bounds, value)] += 1
        self._sum += value

    def read(self) -> Family:
        name, up_to = (
            self._name,
            zip([*self._bounds, "+Inf"], accumulate(self._counts), strict=True),
        )
        samples = [Sample(f"{name}_bucket", {"le": str(bound)}, n) for bound, n in up_to]
        samples.append(Sample(f"{name}_count", {}, sum(self._counts)))
        samples.append(Sample(f"{name}_sum", {}, self._sum))
        return Family(name, "histogram", self._help, samples)


def of_this_process() -> Iterator[Family]:
    """CPU, memory and open files, under their usual names. Only Linux has them."""
    from prometheus_client import PROCESS_COLLECTOR

    for each in PROCESS_COLLECTOR.collect():
        samples = [Sample(*sample[:3]) for sample in each.samples]
        kind: Any = each.type
        yield Family(each.name, kind, each.documentation, samples)


def exposition(families: Iterable[Family]) -> bytes:
    """Families of one name are joined."""
    from prometheus_client import Metric, generate_latest

    joined: dict[str, Metric] = {}
    for family in families:
        metric = joined.setdefault(family.name, Metric(family.name, family.help, family.kind))
        for sample in family.samples:
            metric.add_sample(*sample)
    collector: Any = SimpleNamespace(collect=joined.values)
    return generate_latest(collector)
