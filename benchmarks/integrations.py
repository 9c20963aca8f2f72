"""How soon a service's events are acknowledged, and how long they then wait.

A real server process, with its own Postgres (fsync on). The stand-in for GitHub and the senders are
in this process. Events go out on a clock, and each is timed from when it was due, so a slow answer
hides no later one. The model holds the runs that start.
"""

import asyncio
import json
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
from tests.support.github import GitHub, add_app, commented, signed, watch
from tests.support.model_server import Gate, ModelServer
from tests.support.servers import Process, process_environment

A_SECOND = 200
SECONDS = 15
# As GitHub's links make a comment's payload about 14 KB.
LINKS = {f"link_{n}_url": "https://api.github.test/repos/acme/site/" + "x" * 40 for n in range(140)}
ALL_TAKEN = "SELECT NOT EXISTS (SELECT FROM integration_events WHERE body IS NOT NULL)"


async def acknowledgements(http, url, secret, label, count):
    """In milliseconds."""

    async def send(number, due):
        body = json.dumps(commented("ada", f"{label} {number}", number) | LINKS).encode()
        async with http.post(url, data=body, headers=signed("issue_comment", body, secret)) as got:
            assert got.status == 200, await got.text()
        return (time.perf_counter() - due) * 1000

    began, sends = time.perf_counter(), []
    for number in range(count):
        due = began + number / A_SECOND
        await asyncio.sleep(due - time.perf_counter())
        sends.append(asyncio.create_task(send(number, due)))
    return await asyncio.gather(*sends)


async def measure(folder, database_url):
    async with aiohttp.ClientSession() as http, ModelServer() as model, GitHub(http) as github:
        gate = Gate()
        model.answer_with(lambda _: [gate, "Done."])
        server = await Process(http, folder, process_environment(database_url, model)).start()
        db, process = await asyncpg.connect(database_url), psutil.Process(server.pid)
        try:
            installation = await add_app(server.owner, github)
            target, count = (
                (http, installation["eventsUrl"], github.webhook_secret),
                A_SECOND * SECONDS,
            )
            await acknowledgements(*target, "warming up", A_SECOND)
            for label, event in (("firing nothing", "push"), ("a run for each", "issue_comment")):
                await watch(server.owner, installation, event)
                before = cpu_seconds([process])
                times = await acknowledgements(*target, label, count)
                sent = time.perf_counter()
                await eventually(lambda: db.fetchval(ALL_TAKEN), 300)
                behind, cuts = time.perf_counter() - sent, statistics.quantiles(times, n=100)
                cost = (cpu_seconds([process]) - before) / count * 1000
                print(
                    f"{A_SECOND} events a second for {SECONDS} s, {label}: "
                    f"median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms; "
                    f"{cost:.1f} ms of CPU each; the last waited {behind:.1f} s."
                )
            assert await db.fetchval("SELECT count(*) FROM runs") == count
        finally:
            await db.close()
            await server.end()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(measure(Path(scratch), url))
