"""What a dashboard's queries take with a million runs, and the memory of their export.

A real server process, with its own Postgres. A time lasts until the answer's last byte arrives.
"""

import asyncio
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import aiohttp
import psutil

from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from models.agents import DefinitionKind
from models.base import new_id, now
from models.migrations import migrate
from services.activity.samples import DAYS, add_sample_definition, add_sample_runs
from services.keys import first_owner
from tests.support.servers import OWNER_KEY, Process

ROUTINES = 200
RUNS = 1_000_000
ROUNDS = 5
POINT = "startsAt group runCount failedCount successRate p50DurationMs p95DurationMs costUsd"
QUEUE = "INSERT INTO runs SELECT * FROM json_populate_record(NULL::runs, $1)"
CHANGES = (
    "status = 'RUNNING', started_at = now()",
    """usage = '{"input_tokens": 900, "output_tokens": 80, "cost_usd": 0.01}'""",
    "status = 'COMPLETED', ended_at = now()",
)


async def seed(database_url):
    async with open_database(database_url, 2) as db:
        await migrate(db)
        owner = await first_owner(db)
        ids = [
            await add_sample_definition(db, owner, DefinitionKind.ROUTINE, str(n), "")
            for n in range(ROUTINES)
        ]
        await add_sample_runs(db, ids, RUNS)


def queries(routine_id):
    since = f'since: "{(now() - timedelta(days=DAYS)).isoformat()}"'
    yield "activity", "{ id definitionId lastRunAt lastRunStatus runningCount weekRunCount }"
    yield "activity", "{ id definition { name } lastRunAt weekRunCount weekFailedCount }"
    for days in (188, 30):
        yield f"dailyActivity(days: {days})", "{ id definitionId day runCount failedCount }"
    aliased = "{ __typename id ... on DailyActivity { on: day n: runCount bad: failedCount } }"
    yield "aliased: dailyActivity(days: 188)", aliased
    for more in ("", ", status: WAITING", f', definitionId: "{routine_id}"'):
        page = "{ nodes { id status source createdAt endedAt error { code } } }"
        yield f"runs(filter: {{definitionKind: ROUTINE{more}}}, first: 100)", page
    india = 'timezone: "Asia/Kolkata"'
    nepal, auckland = 'timezone: "Asia/Kathmandu"', 'timezone: "Pacific/Auckland"'
    for only, how in (
        ("", "interval: DAY"),
        ("", f"interval: DAY, {india}, groupBy: MODEL"),
        ("", f"interval: HOUR, {india}"),
        (f', definitionId: "{routine_id}"', f"interval: DAY, {india}"),
        ("", "interval: WEEK, groupBy: DEFINITION"),
        ("", f"interval: MONTH, {india}, groupBy: DEFINITION"),
        ("", f"interval: WEEK, {india}, groupBy: DEFINITION"),
        ("", f"interval: WEEK, {auckland}, groupBy: DEFINITION"),
        ("", "interval: DAY, groupBy: DEFINITION"),
        ("", f"interval: DAY, {india}, groupBy: DEFINITION"),
        ("", f"interval: DAY, {nepal}, groupBy: DEFINITION"),
        ("", f"interval: DAY, {nepal}, groupBy: STATUS"),
        ("", f"interval: DAY, {nepal}, groupBy: SOURCE"),
        (f', definitionId: "{routine_id}"', f"interval: DAY, {nepal}, groupBy: MODEL"),
    ):
        yield f"activitySeries(filter: {{{since}{only}}}, {how})", f"{{ {POINT} }}"
    week = f'since: "{(now() - timedelta(days=7)).isoformat()}"'
    by_hour = f"interval: HOUR, {india}, groupBy: DEFINITION"
    yield f"activitySeries(filter: {{{week}}}, {by_hour})", f"{{ {POINT} }}"
    yield f"failureGroups(filter: {{{since}}})", "{ code message count }"


async def time_query(client, query):
    began = time.perf_counter()
    async with client.http.post(
        client.endpoint, json={"query": query}, headers=client.headers
    ) as response:
        body = await response.read()
    assert b'"errors"' not in body, body[:500]
    return (time.perf_counter() - began) * 1000


async def export(server):
    client, process, lines, sizes = server.owner, psutil.Process(server.pid), 0, []
    address, began = f"{client.url}/exports/runs.csv?definitionKind=ROUTINE", time.perf_counter()
    async with client.http.get(address, headers=client.headers) as response:
        async for chunk in response.content.iter_any():
            lines += chunk.count(b"\n")
            sizes.append(process.memory_info().rss / 2**20)
    print(
        f"Export: {lines - 1:,} runs in {time.perf_counter() - began:.0f} s. The server had "
        f"{sizes[0]:.0f} MB at the start, and {max(sizes):.0f} MB at most."
    )


async def time_writes(database_url):
    """A run's changes, each committed, in turns with and without the triggers that pack facts."""
    times = {"ENABLE": [], "DISABLE": []}
    async with open_database(database_url, 1) as db:
        sample = await db.runner.fetchval("SELECT row_to_json(runs) FROM runs LIMIT 1")
        for switch in list(times) * ROUNDS:
            for event in ("insert", "update"):
                await db.runner.execute(f"ALTER TABLE runs {switch} TRIGGER pack_{event}")
            for _ in range(200):
                run = sample | {"id": new_id("run"), "status": "QUEUED", "ended_at": None}
                began = time.perf_counter()
                await db.runner.execute(QUEUE, run)
                for change in CHANGES:
                    await db.runner.execute(f"UPDATE runs SET {change} WHERE id = $1", run["id"])
                times[switch].append((time.perf_counter() - began) * 1000)
    packed, unpacked = map(statistics.median, times.values())
    print(f"A run's four writes: {packed:.2f} ms, and {unpacked:.2f} ms without its facts.")


async def measure(folder, database_url):
    settings = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
    async with aiohttp.ClientSession() as http:
        server = await Process(http, folder, settings).start()
        try:
            await export(server)  # first, before large answers have grown the heap
            routine_id = (await server.owner.query("{ activity { definitionId } }"))[-1]
            for field, selection in queries(routine_id["definitionId"]):
                query = f"{{ {field} {selection} }}"
                first, *rest = [await time_query(server.owner, query) for _ in range(ROUNDS + 1)]
                print(f"{statistics.median(rest):6.0f} ms, at first {first:6.0f}: {field}")
        finally:
            await server.end()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(seed(url))
        asyncio.run(measure(Path(scratch), url))
        asyncio.run(time_writes(url))  # last, since it leaves runs without facts
