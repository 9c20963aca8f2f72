"""What a session of 10,000 messages costs: a turn beside one on 30, a fork and an aside.

A real server process, with its own Postgres (fsync on). The model answers at once from this
process, and refuses what is over its window.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks.tools import cpu_seconds, postgres_process
from infra.embedded_postgres import embedded_postgres
from tests.support.compaction import WINDOW, Narrow, chatter
from tests.support.model_server import DEFAULT_MODEL, ModelServer
from tests.support.servers import Process, process_environment

LONG, SHORT = 10_000, 30
TURNS = 40
WIDE_MODEL = "openai:wide"
ASIDE = """subscription($id: ID!) { aside(input: { sessionId: $id, question: "So?" }) { text } }"""


async def timed(server, work):
    """The milliseconds that it took, and the longest that the server kept another request."""
    waits, task, began = [0.0], asyncio.ensure_future(work), time.perf_counter()
    while not task.done():
        asked = time.perf_counter()
        await server.health()
        waits.append(time.perf_counter() - asked)
        await asyncio.wait([task], timeout=0.005)
    task.result()
    return (
        f"{(time.perf_counter() - began) * 1000:.0f} ms; others waited {max(waits) * 1000:.0f} ms"
    )


async def turn_costs(server, roots, session_id):
    """Median wall time, and mean CPU with any summaries that fall due."""
    times, before = [], cpu_seconds(roots)
    for _ in range(TURNS):
        began = time.perf_counter()
        assert (await server.owner.ask("Go on", sessionId=session_id))["outcome"] == "COMPLETED"
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times), (cpu_seconds(roots) - before) / TURNS * 1000


async def measure(server, narrow, roots):
    owner = server.owner
    long, wide = [await owner.import_session(*chatter(LONG)) for _ in range(2)]
    await owner.ask("Warm up", sessionId=await owner.import_session(*chatter(1000)))

    def fork():
        return owner.mutate("forkSession", "ForkSessionInput", "session { id }", sessionId=wide)

    async def aside():
        async with owner.subscribe(ASIDE, id=wide) as stream:
            await stream.rest()

    print("A fork:", await timed(server, fork()))
    print("An aside, before any summary:", await timed(server, aside()))
    folds = len(narrow.folds)
    first = await timed(server, owner.ask("Go on", sessionId=long))
    print(f"The first turn, with {len(narrow.folds) - folds} summary calls: {first}")
    await asyncio.sleep(5)  # for the search index, whose work is not these turns'
    costs = {SHORT: [], LONG: []}
    for _ in range(5):
        short = await owner.import_session(*chatter(SHORT))
        for size, session_id in ((SHORT, short), (LONG, long)):
            costs[size].append(await turn_costs(server, roots, session_id))
    for size, pairs in costs.items():
        wall, cpu = map(statistics.median, zip(*pairs, strict=True))
        print(f"A turn on {size:,} messages: {wall:.1f} ms, and {cpu:.1f} ms of CPU")
    for _ in range(2):
        whole = await timed(server, owner.ask("Go on", sessionId=wide, model=WIDE_MODEL))
    print("A turn on a model that takes all of them:", whole)


async def main(folder, url):
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        narrow = Narrow(model, wide=10**6)
        windows = f"{DEFAULT_MODEL}={WINDOW},{WIDE_MODEL}=1000000"
        settings = {"ANTIPHON_MODEL_CONTEXT_TOKENS": windows, "ANTIPHON_RATE_LIMIT": "0"}
        server = await Process(http, folder, process_environment(url, model) | settings).start()
        try:
            await measure(server, narrow, [psutil.Process(server.pid), await postgres_process(url)])
        finally:
            await server.end()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as database_url:
        asyncio.run(main(Path(scratch), database_url))
