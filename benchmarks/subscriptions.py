"""What 10,000 idle subscriptions cost one process, each on a session and a connection of its own.

A real server process, with its own Postgres and Redis. The clients run in this process, whose CPU
is not counted. Name a transport, `sse` or `ws`, to measure only that one.
"""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import psutil

from benchmarks.tools import cpu_seconds, postgres_process
from infra.embedded_postgres import embedded_postgres
from server.listening import allow_many_connections
from tests.support.model_server import ModelServer
from tests.support.servers import Process, process_environment
from tests.support.stores import RedisServer

SUBSCRIPTIONS = 10_000
PEOPLE = 1000
AT_ONCE = 20
IDLE_SECONDS = 24  # two heartbeats


async def for_each(items, work):
    results = []
    for start in range(0, len(items), AT_ONCE):
        results += await asyncio.gather(*map(work, items[start : start + AT_ONCE]))
    return results


async def idle(roots, client):
    """The CPU of each process, and the longest that a request waits meanwhile."""
    before, began, longest = [cpu_seconds([root]) for root in roots.values()], time.monotonic(), 0
    while (asked := time.monotonic()) < began + IDLE_SECONDS:
        async with client.http.get(f"{client.url}/health"):
            longest = max(longest, time.monotonic() - asked)
        await asyncio.sleep(0.05)
    shares = [
        f"{name} {(cpu_seconds([root]) - spent) / IDLE_SECONDS:.1%}"
        for (name, root), spent in zip(roots.items(), before, strict=True)
    ]
    return f"{', '.join(shares)} of a core; a request waited at most {longest * 1000:.0f} ms"


async def next_turn(stream):
    await stream.next(seconds=None)
    await stream.until("TurnEnded")


async def measure(server, roots, transport):
    owner = server.owner.using(transport=transport)
    people = await for_each([f"person-{n}" for n in range(PEOPLE)], owner.guest)

    async def own_session(person):
        return person, await person.create_session()

    sessions = await for_each(people * (SUBSCRIPTIONS // PEOPLE), own_session)
    async with AsyncExitStack() as stack:

        async def follow(pair):
            person, session_id = pair
            stream = await stack.enter_async_context(person.follow(session_id))
            await stream.until("UpToDate")
            return asyncio.create_task(next_turn(stream))  # reading answers the pings

        before = roots["server"].memory_info().rss
        readers = await for_each(sessions, follow)
        cost = await idle(roots, owner)
        each = (roots["server"].memory_info().rss - before) / SUBSCRIPTIONS / 1000
        print(f"{SUBSCRIPTIONS:,} over {transport}: {each:.1f} KB each; {cost}.", flush=True)
        assert not any(reader.done() for reader in readers)
        person, session_id = sessions[0]
        await person.send("Still there?", sessionId=session_id)
        await readers[0]
        await server.end()  # which is quicker than closing each in turn
        await asyncio.gather(*readers, return_exceptions=True)


async def main(folder, database_url, redis):
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector) as http, ModelServer() as model:
        model.answer_with(lambda _: ["Yes."])
        settings = {"ANTIPHON_REDIS_URL": redis.url, "ANTIPHON_RATE_LIMIT": "0"}
        environment = process_environment(database_url, model) | settings
        postgres = await postgres_process(database_url)
        for transport in sys.argv[1:] or ("sse", "ws"):
            server = await Process(http, folder, environment).start()
            roots = {"server": psutil.Process(server.pid), "Postgres": postgres}
            try:
                await measure(server, roots, transport)
            finally:
                await server.end()


if __name__ == "__main__":
    allow_many_connections()
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        RedisServer() as redis_server,
    ):
        asyncio.run(main(Path(scratch), url, redis_server))
