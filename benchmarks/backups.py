"""Times a backup, a restore and a move of a large workspace, and a chat during the backup.

python -m benchmarks.backups FOLDER [--size 1000000]

FOLDER is seeded once, as by `make bench ARGS="--keep FOLDER"`.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import aiohttp
import asyncpg
import psutil

from benchmarks.everything.benches import seed
from infra.embedded_postgres import embedded_postgres
from services.backups.objects import objects_in_use
from tests.support.model_server import ModelServer
from tests.support.servers import (
    ANTIPHON,
    SECRET_KEY,
    Process,
    bare_environment,
    process_environment,
)
from tests.support.stores import sql


def timed(*arguments, **variables):
    began = time.perf_counter()
    environment = bare_environment(ANTIPHON_SECRET_KEY=SECRET_KEY, **variables)
    with subprocess.Popen([ANTIPHON, *arguments], env=environment) as process:
        watched, peak = psutil.Process(process.pid), 0
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.05)
        cpu = sum(watched.cpu_times()[:2])
    assert process.returncode == 0
    seconds = time.perf_counter() - began
    print(f"== {arguments[0]}: {seconds:.1f} s, {cpu:.1f} s of its own CPU, {peak / 2**20:.0f} MB")


async def chat(owner, while_running, when):
    took = []
    while not while_running.done():
        began = time.perf_counter()
        assert (await owner.ask("Hello"))["outcome"] == "COMPLETED"
        took.append(1000 * (time.perf_counter() - began))
        await asyncio.sleep(0.05)
    await while_running
    median, slow = statistics.median(took), statistics.quantiles(took, n=20)[-1]
    print(
        f"== {len(took)} turns {when}: median {median:.1f} ms, p95 {slow:.1f}, most {max(took):.0f}"
    )


async def fill_store(url, store):
    """The seeded files are only rows."""
    connection = await asyncpg.connect(url)
    for key, size in (await objects_in_use(connection)).items():
        if not (store / key).exists():
            (store / key).write_bytes(os.urandom(size))
    await connection.close()


async def measure(folder, size, scratch):
    path = scratch / "backup.zip"
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        await seed(http, folder, size)
        with embedded_postgres(folder) as url:
            await fill_store(url, folder / "files")
            ((stored,),) = await sql(url, "SELECT pg_database_size(current_database())")
            print(f"== The database takes {stored / 2**20:,.0f} MB.")
            # The seeded webhooks name ports that are no longer ours.
            environment = process_environment(url, model) | {"ANTIPHON_OUTBOUND_ALLOW": ""}
            server = await Process(http, scratch, environment, ("--data-dir", folder)).start()
            try:
                await server.owner.ask("Warm up")
                await chat(server.owner, asyncio.create_task(asyncio.sleep(15)), "before")
                backing_up = asyncio.to_thread(timed, "backup", path, "--data-dir", folder)
                await chat(server.owner, asyncio.create_task(backing_up), "during the backup")
            finally:
                await server.end()
    timed("restore", path, "--data-dir", scratch / "restored")
    with embedded_postgres(scratch / "other") as url:
        timed("move-database", "--data-dir", scratch / "restored", ANTIPHON_DATABASE_URL=url)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000, help="messages and runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(given.folder.absolute() / str(given.size), given.size, Path(scratch)))


main()
