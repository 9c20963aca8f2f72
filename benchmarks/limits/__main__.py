"""Tries every limit from both sides on a server process, under caps on time and memory."""

import argparse
import asyncio
import re
import sys
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from benchmarks.everything.benches import open_bench, seed
from benchmarks.limits import page, sweep
from benchmarks.limits.cases import ACCEPTED, Rig, outcome_of
from benchmarks.limits.equipment import process_environment
from benchmarks.limits.meter import MEMORY_CAP_MB, Figures, Meter
from benchmarks.limits.shapes import SHAPES
from benchmarks.tools import postgres_process
from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from tests.support.forking import ForkedProcess
from tests.support.host import Host
from tests.support.model_server import ModelServer

CPU_SECONDS = 5  # unless a case has its own
REFUSAL_CPU_SECONDS = 2
GROWTH_MB = 400
STALL_SECONDS = 1
PATIENCE_SECONDS = 300  # by the clock, with the set-up
KEPT_MB = 50  # a server that has kept more is replaced, or it would hide the next case's growth
_URL = "ANTIPHON_DATABASE_URL"
_UNINDEXED = "SELECT EXISTS (SELECT FROM unindexed_messages)"


@dataclass
class Result:
    name: str
    outcome: str
    figures: Figures
    refused: bool


class Report:
    def __init__(self, only):
        self._only = re.compile(only, re.IGNORECASE)
        self.results, self.failures = [], []

    def wants(self, name):
        return self._only.search(name)

    async def run(self, name, work, meter, expected=None, seconds=None):
        """Returns whether it passed."""
        try:
            outcome = await asyncio.wait_for(work, PATIENCE_SECONDS)
            await asyncio.sleep(0.02)  # for the probe that was waiting
            result = Result(name, outcome, meter.read(), bool(expected) and outcome != ACCEPTED)
        except Exception as error:
            print(f"{name}: FAILED {error!r:.300}", flush=True)
            self.failures.append(f"{name}: {error!r:.300}")
            return False
        self.results.append(result)
        figures = result.figures
        seconds = seconds or (REFUSAL_CPU_SECONDS if result.refused else CPU_SECONDS)
        problems = {
            f"it should be {' or '.join(expected or ())}": expected and outcome not in expected,
            f"over {seconds} s of CPU": figures.cpu_seconds > seconds,
            f"over {GROWTH_MB} MB": figures.grown_mb > GROWTH_MB,
            f"a stall over {STALL_SECONDS} s": figures.stall_seconds > STALL_SECONDS,
        }
        found = [f"FAILED: {problem}" for problem, holds in problems.items() if holds]
        print(line := ". ".join([_line(result), *found]), flush=True)
        if found:
            self.failures.append(line)
        return not found


def _line(result):
    figures = result.figures
    return (
        f"{figures.seconds:6.2f} s {figures.cpu_seconds:6.2f} s CPU {figures.grown_mb:4.0f} MB "
        f"{figures.stall_seconds * 1000:5.0f} ms stall  {result.name}: {result.outcome}"
    )


def _trials():
    for limit in page.LIMITS:
        for side, (size, expected) in limit.sides.items():
            name = f"{limit.what}, {f'{size:,} {limit.unit}'.strip()} ({side})"
            yield name, limit.trial, [size], expected, limit.seconds
    for shape in SHAPES:
        yield shape.what, shape.trial, [], {shape.outcome}, shape.seconds


async def _with_aftermath(rig, trial, arguments):
    """What a request leaves to the search index counts as its own work."""
    outcome = await outcome_of(rig, trial, *arguments)
    while await rig.db.runner.fetchval(_UNINDEXED):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    return outcome


async def try_limits(http, folder, report):
    trials = [each for each in _trials() if report.wants(each[0])][::-1]
    with embedded_postgres(folder) as url:
        while trials:
            async with AsyncExitStack() as stack:
                model, host = [await stack.enter_async_context(e) for e in (ModelServer(), Host())]
                server = await ForkedProcess(http, folder, process_environment(url, model)).start()
                stack.push_async_callback(server.end)
                db = await stack.enter_async_context(open_database(url, 2))
                meter = Meter(server, await postgres_process(url))
                stack.callback(meter.close)
                await server.owner.ask("Hi")  # a first turn loads what every later one uses
                most_mb, passed = meter.held_mb() + KEPT_MB, True
                while trials and passed and meter.held_mb() < most_mb:
                    name, trial, arguments, expected, seconds = trials.pop()
                    rig = Rig(db, model, host, server.owner, begin=meter.begin)
                    work = _with_aftermath(rig, trial, arguments)
                    passed = await report.run(name, work, meter, expected, seconds)
                    model.requests.clear()
                # What a failed case has left would be the next server's first work.
                await db.runner.execute("UPDATE turns SET outcome = 'FAILED' WHERE outcome IS NULL")


async def try_inputs(http, folder, report):
    if not (inputs := [each for each in sweep.inputs() if report.wants(f"Huge {each[0]}")]):
        return
    await seed(http, folder, 1000)
    async with open_bench(http, folder, 1000) as (bench, undo):
        meter = Meter(bench.server, await postgres_process(bench.server.environment[_URL]))
        for name, trial in inputs:
            await report.run(f"Huge {name}", trial(bench, meter.begin), meter)
            await undo()
        meter.close()


async def run(report):
    connector = aiohttp.TCPConnector(limit=0)
    timeout = aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(
        connector=connector, timeout=timeout, read_bufsize=2**24
    ) as http:
        for part in (try_limits, try_inputs):
            with tempfile.TemporaryDirectory() as folder:
                await part(http, Path(folder), report)


def summarise(report):
    results = report.results
    print(f"\n{len(results)} trials were measured, with the server capped at {MEMORY_CAP_MB} MB.")
    for title, among, figure in (
        ("Most CPU", results, "cpu_seconds"),
        ("Most CPU for a refusal", [each for each in results if each.refused], "cpu_seconds"),
        ("Most memory", results, "grown_mb"),
        ("Longest stalls", results, "stall_seconds"),
    ):
        worst = sorted(among, key=lambda each: -getattr(each.figures, figure))[:3]
        print(f"\n{title}", *map(_line, worst), sep="\n")
    if report.failures:
        sys.exit("\n".join(["", f"{len(report.failures)} failed:", *report.failures]))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the trials with such a name")
    parser.add_argument("--page", action="store_true", help="only write docs/limits.md")
    given = parser.parse_args()
    if given.page:
        page.PAGE.write_text(page.written())
        return
    asyncio.run(run(report := Report(given.only)))
    if not (report.results or report.failures):
        parser.error("no trial has such a name")
    summarise(report)


if __name__ == "__main__":  # the meter's process imports this module too
    main()
