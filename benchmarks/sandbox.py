"""What a sandboxed command adds to a turn, with an empty folder and with a full one.

Run `python -m benchmarks.sandbox`. A real server process, with its own Postgres (fsync on). The
model answers at once from this process. Times are medians by the clock, one turn at a time.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks.tools import cpu_seconds
from infra.embedded_postgres import embedded_postgres
from tests.support.model_server import Call, ModelServer
from tests.support.servers import OWNER_KEY, Process

TURNS = 40
FILL = "head -c 100M /dev/urandom | split -a 4 -b 20K"


async def measure(folder, database_url):
    async with aiohttp.ClientSession() as http, ModelServer() as model:
        settings = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
        server = await Process(http, folder, model.env() | settings).start()
        owner, antiphon = server.owner, psutil.Process(server.pid)

        async def turn_ms(session_id, command=None):
            if command:
                model.script(Call("run_command", {"command": command}))
            started = time.perf_counter()
            await owner.ask("Go", sessionId=session_id)
            took = (time.perf_counter() - started) * 1000
            if command:
                assert (await owner.calls(session_id))[-1]["result"] == {
                    "exitCode": 0,
                    "output": "",
                }
            return took

        try:
            agent_id = await owner.create_agent(toolGroups=["sandbox"])
            for label, first, count in (
                ("an empty folder", "true", TURNS),
                ("100 MB in 5,120 files", FILL, TURNS // 4),
            ):
                session_id = await owner.create_session(agentId=agent_id)
                await owner.update_session(session_id, approvalMode="AUTO")
                await turn_ms(session_id, first)
                before = cpu_seconds([antiphon])
                pairs = [
                    (await turn_ms(session_id), await turn_ms(session_id, "true"))
                    for _ in range(count)
                ]
                plain, with_command = map(statistics.median, zip(*pairs, strict=True))
                added = with_command - plain
                print(f"A turn: {plain:.1f} ms. With {label}, `true` adds {added:.1f} ms.")
                cpu = (cpu_seconds([antiphon]) - before) / count * 1000
                print(f"Both turns and the command take {cpu:.1f} ms of CPU, without Postgres.")
        finally:
            await server.end()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(measure(Path(scratch), url))
