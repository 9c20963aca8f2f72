"""What a turn costs with 1, 2 and 4 server processes, and how much of it Postgres and Redis take.

The model answers at once from this process, whose CPU is not counted.
"""

import asyncio
import statistics
import tempfile
from pathlib import Path

import aiohttp
import psutil

from benchmarks.tools import ROUNDS, TURNS, cpu_seconds, postgres_process, run_turns
from infra.embedded_postgres import embedded_postgres
from tests.support.model_server import ModelServer
from tests.support.servers import Process, process_environment
from tests.support.stores import RedisServer


async def measure(folder, database_url, redis, count):
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        settings = {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_RATE_LIMIT": "0"}
        environment = process_environment(database_url, model) | settings
        server = await Process(http, folder, environment, ["--workers", str(count)]).start()
        antiphon = psutil.Process(server.pid)
        parts = [antiphon, await postgres_process(database_url), psutil.Process(redis.pid)]
        try:
            await asyncio.sleep(3)  # for the other processes, or one would get every connection
            agent_id = await server.owner.create_agent(f"With {count}", toolGroups=[])

            async def costs_ms():
                before = [cpu_seconds([part]) for part in parts]
                await run_turns(server.owner, model, agent_id, "Hi", TURNS, "COMPLETED")
                after = [cpu_seconds([part]) for part in parts]
                return [(b - a) / TURNS * 1000 for a, b in zip(before, after, strict=True)]

            await costs_ms()
            rounds = [await costs_ms() for _ in range(ROUNDS)]
            ours, postgres, bus = map(statistics.median, zip(*rounds, strict=True))
            memory = sum(p.memory_full_info().pss for p in (antiphon, *antiphon.children()))
            print(
                f"{count}: a first turn takes {ours:.2f} ms in Antiphon, {postgres:.2f} in "
                f"Postgres and {bus:.2f} in Redis. Antiphon holds {memory / 2**20:.0f} MB."
            )
        finally:
            await server.end()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        RedisServer() as redis_server,
    ):
        for processes in (1, 2, 4):
            asyncio.run(measure(Path(scratch), url, redis_server, processes))
