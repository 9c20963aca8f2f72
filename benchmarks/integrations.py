"""How soon a service's events are acknowledged, and how long they then wait.

A real server process, with its own Postgres (fsync on). The service's stand-in and the senders are
in this process. Events go out on a clock, and each is timed from when it was due, so a slow answer
hides no later one. The model holds the runs that start.
"""

import asyncio
import gc
import json
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import aiohttp
import asyncpg
import psutil

from benchmarks.tools import cpu_seconds
from infra.embedded_postgres import embedded_postgres
from tests.support import slack
from tests.support.client import eventually
from tests.support.github import GitHub, add_app, commented, signed, watch
from tests.support.model_server import Gate, ModelServer
from tests.support.servers import Process, process_environment

A_SECOND = 200
SECONDS = 15
# As GitHub's links make a comment's payload about 14 KB.
LINKS = {f"link_{n}_url": "https://api.github.test/repos/acme/site/" + "x" * 40 for n in range(140)}
ALL_TAKEN = "SELECT NOT EXISTS (SELECT FROM integration_events WHERE body IS NOT NULL)"


@asynccontextmanager
async def github_events(http, owner):
    """The address, a signed request for a text, a way to watch, and an idle and a firing event."""
    async with GitHub(http) as github:
        installation = await add_app(owner, github)

        def request(text, number):
            body = json.dumps(commented("ada", text, number) | LINKS).encode()
            return body, signed("issue_comment", body, github.webhook_secret)

        watching = partial(watch, owner, installation)
        yield installation["eventsUrl"], request, watching, ("push", "issue_comment")


@asynccontextmanager
async def slack_events(http, owner):
    async with slack.Slack(http) as stand_in:
        await stand_in.install(owner)

        def request(text, _):
            body = json.dumps(stand_in.write(text)[0]).encode()
            return body, slack.signed(body)

        async def watching(event):
            await stand_in.watch(owner, await owner.create_routine(), [event])

        yield stand_in.events_url, request, watching, ("reaction_added", "message")


SERVICES = {"GitHub": github_events, "Slack": slack_events}


async def acknowledgements(http, url, request, label, count):
    """In milliseconds."""

    async def send(number, due):
        body, headers = request(f"{label} {number}", number)
        async with http.post(url, data=body, headers=headers) as got:
            assert got.status == 200, await got.text()
        return (time.perf_counter() - due) * 1000

    began, sends = time.perf_counter(), []
    for number in range(count):
        due = began + number / A_SECOND
        await asyncio.sleep(due - time.perf_counter())
        sends.append(asyncio.create_task(send(number, due)))
    return await asyncio.gather(*sends)


async def measure(service, folder, database_url):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        http, model, gate = await enter(aiohttp.ClientSession()), await enter(ModelServer()), Gate()
        model.answer_with(lambda _: [gate, "Done."])
        server = await Process(http, folder, process_environment(database_url, model)).start()
        stack.push_async_callback(server.end)
        db, process = await asyncpg.connect(database_url), psutil.Process(server.pid)
        stack.push_async_callback(db.close)
        url, request, watching, events = await enter(SERVICES[service](http, server.owner))
        count = A_SECOND * SECONDS
        await acknowledgements(http, url, request, "warming up", A_SECOND)
        for label, event in zip(("firing nothing", "a run for each"), events, strict=True):
            await watching(event)
            before = cpu_seconds([process])
            times = await acknowledgements(http, url, request, label, count)
            sent = time.perf_counter()
            await eventually(lambda: db.fetchval(ALL_TAKEN), 300)
            behind, cuts = time.perf_counter() - sent, statistics.quantiles(times, n=100)
            cost = (cpu_seconds([process]) - before) / count * 1000
            print(
                f"{service}, {A_SECOND} events a second for {SECONDS} s, {label}: "
                f"median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms; "
                f"{cost:.1f} ms of CPU each; the last waited {behind:.1f} s."
            )
        assert await db.fetchval("SELECT count(*) FROM runs") == count


if __name__ == "__main__":
    gc.disable()  # or the senders' own pauses would count against the server
    for name in sys.argv[1:] or SERVICES:
        with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
            asyncio.run(measure(name, Path(scratch), url))
