"""What a step with a host tool costs, and what parked sessions cost while they wait.

A real server process, with its own Postgres (fsync on) and Redis. The model and the host answer at
once from this process, whose CPU is not counted.
"""

import asyncio
import statistics
import tempfile
from contextlib import suppress
from pathlib import Path

import aiohttp
import asyncpg
import psutil

from infra.embedded_postgres import embedded_postgres
from tests.support.host import Host
from tests.support.model_server import Call, ModelServer
from tests.support.servers import OWNER_KEY, Process
from tests.support.stores import RedisServer

AT_ONCE = 32
TURNS = 960
ROUNDS = 3
PARKED = 10_000
IDLE_SECONDS = 20


def cpu_seconds(roots):
    total = 0.0
    for process in [each for root in roots for each in (root, *root.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def postgres_process(database_url):
    connection = await asyncpg.connect(database_url)
    postgres = psutil.Process(connection.get_server_pid()).parent()
    await connection.close()
    return postgres


def answer(request):
    """Calls the tool that the message names, if any, and then answers."""
    tool = request.messages[-1][1].split()[-1]
    return [Call(tool, {"n": 1})] if tool in request.tools and not request.results else ["Done."]


async def run_turns(client, model, agent_id, text, count, outcome):
    async def one_by_one(share):
        for _ in range(share):
            assert (await client.ask(text, agentId=agent_id))["outcome"] == outcome
            model.requests.clear()

    shares = [len(range(worker, count, AT_ONCE)) for worker in range(AT_ONCE)]
    await asyncio.gather(*map(one_by_one, shares))


async def measure(folder, database_url, redis):
    async with aiohttp.ClientSession() as http, ModelServer() as model, Host() as host:
        model.answer_with(answer)
        settings = {
            "ANTIPHON_DATABASE_URL": database_url,
            "ANTIPHON_REDIS_URL": redis.url,
            "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY,
            "ANTIPHON_OUTBOUND_ALLOW": "127.0.0.1",
            "ANTIPHON_RATE_LIMIT": "0",
        }
        server = await Process(http, folder, model.env() | settings).start()
        antiphon = psutil.Process(server.pid)
        roots = [antiphon, await postgres_process(database_url), psutil.Process(redis.pid)]
        try:
            await host.register(server.owner, "look")
            await host.register(server.owner, "erase", "DESTRUCTIVE")
            agent_id = await server.owner.create_agent()

            async def cost_ms(text, count=TURNS, outcome="COMPLETED"):
                before = cpu_seconds(roots)
                await run_turns(server.owner, model, agent_id, text, count, outcome)
                return (cpu_seconds(roots) - before) / count * 1000

            async def idle():
                before = cpu_seconds(roots)
                await asyncio.sleep(IDLE_SECONDS)
                share = (cpu_seconds(roots) - before) / IDLE_SECONDS
                return f"{antiphon.memory_info().rss / 2**20:.1f} MB, {share:.1%} of a core"

            await cost_ms("look", 200)
            pairs = [(await cost_ms("plain"), await cost_ms("look")) for _ in range(ROUNDS)]
            plain, with_tool = map(statistics.median, zip(*pairs, strict=True))
            print(f"A first turn: {plain:.2f} ms. A host tool adds {with_tool - plain:.2f} ms.")

            await cost_ms("erase", 200, "PARKED")
            print(f"Idle: {await idle()}.")
            await cost_ms("erase", PARKED, "PARKED")
            print(f"Idle with {PARKED:,} more parked sessions: {await idle()}.")
        finally:
            await server.end()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        RedisServer() as redis_server,
    ):
        asyncio.run(measure(Path(scratch), url, redis_server))
