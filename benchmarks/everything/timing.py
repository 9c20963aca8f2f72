"""Times a case at every size, and writes the table."""

import statistics
import time
from dataclasses import dataclass

from benchmarks.everything.cases import Case

ROUNDS = 5  # after one that warms up
SECONDS = 4  # after which a case gets no more rounds
MOST_RATIO = 2


@dataclass
class Result:
    case: Case
    times: list[list[float]]  # in ms, for each size

    @property
    def medians(self):
        return [statistics.median(each[1:] or each) for each in self.times]

    @property
    def ratio(self):
        """Of the two largest sizes."""
        return self.medians[-1] / self.medians[-2] if len(self.times) > 1 else 1

    @property
    def is_flagged(self):
        return self.ratio > MOST_RATIO and not self.case.grows


async def _round(case, bench, undo):
    try:
        async with bench.stack:
            prepared = await case.set_up(bench)
            began = time.perf_counter()
            await case.call(bench, prepared)
            return (time.perf_counter() - began) * 1000
    finally:
        await undo()
        bench.model.requests.clear()


async def measure(case, benches):
    """The sizes take turns, so that a busy moment of the machine falls on all of them."""
    result = Result(case, [[] for _ in benches])

    async def add_rounds(count):
        deadline = time.monotonic() + SECONDS
        for _ in range(count):
            for times, (bench, undo) in zip(result.times, benches, strict=True):
                times.append(await _round(case, bench, undo))
            if time.monotonic() > deadline:
                break

    await add_rounds(1 + ROUNDS)
    if result.is_flagged:
        await add_rounds(2 * ROUNDS)
    return result


def table(results, sizes):
    """In Markdown, costliest first."""
    yield f"| {' | '.join(f'{size:,}' for size in sizes)} | Ratio | Rounds | Median ms of | Note |"
    yield f"|{' --: |' * (len(sizes) + 2)} --- | --- |"
    for each in sorted(results, key=lambda each: -each.medians[-1]):
        times = " | ".join(f"{median:7.1f}" for median in each.medians)
        note = "**SLOWS DOWN**" if each.is_flagged else each.case.grows
        rounds = max(len(each.times[0]) - 1, 1)
        yield f"| {times} | {each.ratio:4.1f} | {rounds:2} | `{each.case.name}` | {note} |"
    median = statistics.median(each.medians[-1] for each in results)
    flagged = sum(each.is_flagged for each in results)
    yield f"\n{len(results)} cases. Their median is {median:.1f} ms, and {flagged} slow down."
