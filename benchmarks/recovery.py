"""How soon another server has resumed the turns of one that was killed, or told to stop.

Run `python -m benchmarks.recovery`. The servers, Postgres and Redis are real; the model and the
host application are the tests' stand-ins. A turn has resumed when it next calls either of them.
"""

import argparse
import asyncio
import signal
import tempfile
import time
from pathlib import Path

import aiohttp

from tests.support.client import eventually
from tests.support.crowd import Crowd
from tests.support.host import Host
from tests.support.model_server import ModelServer
from tests.support.servers import Process, process_environment
from tests.support.stores import RedisServer, postgres_server, sql

TARGET_SECONDS = 10
WRITE_SECONDS = 0.5  # how long after the signal the running writes answer
JUST_RENEWED = "SELECT FROM workers WHERE id = $1 AND expires_at > now() + interval '5.85 s'"


async def measure(number, count, servers, crowd, database_url):
    owner, _ = await asyncio.gather(*(server.start() for server in servers))
    await crowd.start(owner.owner, count)
    ((worker_id,),) = await sql(database_url, "SELECT DISTINCT worker_id FROM turns")
    await eventually(lambda: sql(database_url, JUST_RENEWED, worker_id))  # the worst moment

    began = time.monotonic()
    owner.send_signal(number)
    asyncio.get_running_loop().call_later(WRITE_SECONDS, crowd.finish_writes)
    await owner.ended()
    exited = time.monotonic() - began

    async def all_resumed():
        return all(turn.resumed_at for turn in crowd.turns)

    await eventually(all_resumed, seconds=60)
    sessions = [await servers[1].owner.at_rest(turn.session_id) for turn in crowd.turns]
    completed = sum(session["lastTurn"]["outcome"] == "COMPLETED" for session in sessions)
    seconds = max(turn.resumed_at for turn in crowd.turns) - began
    twice = sum(turn.ran.count("save") > 1 for turn in crowd.turns)
    print(
        f"{number.name}: the last of {count} turns resumed after {seconds:.1f} s; "
        f"{completed} completed; {twice} writes ran twice; the owner was gone after {exited:.1f} s"
    )
    return seconds < TARGET_SECONDS and completed == count and not twice


async def trial(number, count):
    with postgres_server() as url, RedisServer() as redis, tempfile.TemporaryDirectory() as folder:
        async with ModelServer() as model, Host() as host, aiohttp.ClientSession() as http:
            environment = process_environment(url, model) | {"ANTIPHON_REDIS_URL": redis.url}
            servers = [Process(http, Path(folder), environment) for _ in range(2)]
            try:
                return await measure(number, count, servers, Crowd(model, host), url)
            finally:
                for server in servers:
                    await server.end()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    count = parser.parse_args().turns
    met = [asyncio.run(trial(number, count)) for number in (signal.SIGKILL, signal.SIGTERM)]
    if not all(met):
        raise SystemExit(f"Missed the target: under {TARGET_SECONDS} s, and no write twice.")


if __name__ == "__main__":
    main()
