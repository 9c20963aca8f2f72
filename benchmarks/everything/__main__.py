"""Times every operation through HTTP, on a server process and a Postgres for each size.

It fails if a root field, route or command has no case, or a case gets an error.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp

from benchmarks.everything.benches import open_bench, seed
from benchmarks.everything.listing import CASES, fields_without_a_case, subject
from benchmarks.everything.timing import measure, table

SIZES = [1_000, 100_000, 1_000_000]


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help="a case's first word, or its whole name")
    add("--sizes", nargs="+", type=int, default=SIZES, help="messages and runs, from 1000")
    add("--keep", type=Path, metavar="FOLDER", help="seed the databases here, and only once")
    given = parser.parse_args()
    if unknown := set(given.only or ()) - {n for each in CASES for n in (subject(each), each.name)}:
        parser.error(f"no case is named {', '.join(sorted(unknown))}")
    if min(given.sizes) < SIZES[0]:
        parser.error(f"the least size is {SIZES[0]}")
    return given


async def run(cases, sizes, folder):
    """Returns how many cases failed."""
    results = []
    async with AsyncExitStack() as stack:
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), read_bufsize=2**22)
        await stack.enter_async_context(http)
        for size in sizes:
            await seed(http, folder / str(size), size)
        opening = (open_bench(http, folder / str(size), size) for size in sizes)
        benches = [await stack.enter_async_context(each) for each in opening]
        for number, case in enumerate(cases, 1):
            print(f"{time.strftime('%X')} {number}/{len(cases)} {case.name}", file=sys.stderr)
            try:
                results.append(await measure(case, benches))
            except Exception as error:
                print(f"FAILED {case.name}: {error!r:.500}", file=sys.stderr)
    if results:
        print("\n".join(table(results, sizes)))
    return len(cases) - len(results)


def main():
    given = arguments()
    if missing := fields_without_a_case():
        sys.exit(f"These have no case: {', '.join(missing)}.")
    cases = [each for each in CASES if not given.only or {subject(each), each.name} & {*given.only}]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).absolute()
        if failed := asyncio.run(run(cases, sorted(set(given.sizes)), folder)):
            sys.exit(f"{failed} of {len(cases)} cases failed.")


main()
