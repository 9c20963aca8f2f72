"""Whether runs survive crashes, how fast webhook calls are taken, and what a backlog costs a chat.

Real server processes, with their own Postgres (fsync on) and Redis. The model and the callers are
in this process, which shares the machine's cores with them.
"""

import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import asyncpg
import psutil

from benchmarks.tools import cpu_seconds
from infra.embedded_postgres import embedded_postgres
from tests.support.client import eventually
from tests.support.crashes import fire_through_crashes
from tests.support.model_server import Gate, ModelServer, Pause
from tests.support.routines import delete_routine, started_by
from tests.support.servers import OWNER_KEY, SECRET_KEY, Process
from tests.support.stores import RedisServer

FIRED = 1000
AT_ONCE = 32
CALLS = 5000
BACKLOG = 5000
TURNS = 200
BODY = {"event": "order.paid", "order": {"id": 1042, "note": "x" * 400}}


async def crashes(servers, db):
    kills, statuses = await fire_through_crashes(
        servers, db, random.Random(), count=FIRED, routines=100, pause=0.04
    )
    print(f"{FIRED:,} occurrences and {FIRED:,} calls, {kills} kills: one run each.")
    print(f"  They ended as {dict(statuses)}.")


async def calls_a_second(owner, routine_ids, count):
    hooks = [await owner.create_webhook(routine_id) for routine_id in routine_ids]

    async def one_by_one(first):
        for number in range(first, count, AT_ONCE):
            await started_by(owner, hooks[number % len(hooks)], BODY)

    began = time.perf_counter()
    await asyncio.gather(*map(one_by_one, range(AT_ONCE)))
    return count / (time.perf_counter() - began)


async def intake(server, model, clear):
    """The model holds the runs that start, so that it is the calls that are measured."""
    process = psutil.Process(server.pid)
    for routines in (1, 20):
        routine_ids = [await server.owner.create_routine() for _ in range(routines)]
        model.answer_with(answering_runs(model, gate := Gate()))
        before = cpu_seconds([process])
        rate = await calls_a_second(server.owner, routine_ids, CALLS)
        cost = (cpu_seconds([process]) - before) / CALLS * 1000
        print(f"Calls to {routines} webhook(s): {rate:,.0f} a second, {cost:.2f} ms CPU each.")
        gate.open()
        await clear(routine_ids)


async def chat_ms(owner):
    times = []
    for _ in range(TURNS):
        began = time.perf_counter()
        assert (await owner.ask("Hi"))["outcome"] == "COMPLETED"
        times.append((time.perf_counter() - began) * 1000)
    cuts = statistics.quantiles(times, n=20)
    return f"median {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms"


async def backlog(owner, db, model, clear):
    await chat_ms(owner)
    print(f"A chat turn when idle: {await chat_ms(owner)}.")
    for seconds in (1, 0):
        model.answer_with(answering_runs(model, gate := Gate(), Pause(seconds)))
        routine_id = await owner.create_routine()
        await calls_a_second(owner, [routine_id], BACKLOG + 1000)
        gate.open()
        times = await chat_ms(owner)
        left = await db.fetchval("SELECT count(*) FROM runs WHERE status = 'QUEUED'")
        print(f"  With runs of {seconds} s going, and {left:,} still queued after it: {times}.")
        await clear([routine_id])


def answering_runs(model, *steps):
    def answer(request):
        model.requests.clear()
        return [*steps, "Done."] if "webhook" in request.messages[-1][1] else ["Done."]

    return answer


async def measure(folder, database_url, redis):
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        model.answer_with(answering_runs(model, Pause(0.2)))
        settings = {
            "ANTIPHON_DATABASE_URL": database_url,
            "ANTIPHON_REDIS_URL": redis.url,
            "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY,
            "ANTIPHON_SECRET_KEY": SECRET_KEY,
            "ANTIPHON_RATE_LIMIT": "0",
        }
        servers = [await Process(http, folder, model.env() | settings).start() for _ in range(3)]
        owner, db = servers[0].owner, await asyncpg.connect(database_url)

        async def clear(routine_ids):
            for routine_id in routine_ids:
                await delete_routine(owner, routine_id)
            await eventually(
                lambda: db.fetchval("SELECT every(ended_at IS NOT NULL) FROM runs"), 60
            )

        try:
            await crashes(servers, db)
            while len(servers) > 1:
                await servers.pop().end()
            await intake(servers[0], model, clear)
            await backlog(owner, db, model, clear)
        finally:
            await db.close()
            for server in servers:
                await server.end()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        RedisServer() as redis_server,
    ):
        asyncio.run(measure(Path(scratch), url, redis_server))
