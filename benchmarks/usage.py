"""What reports take with a million model calls, and what totals and budgets add to a turn.

A real server process, with its own Postgres. Calls are spread evenly, the worst case for totals.
"""

import asyncio
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import aiohttp

from benchmarks.activity import time_query
from infra.database import Statement, open_database
from infra.embedded_postgres import embedded_postgres
from models.base import now
from models.migrations import migrate
from services.keys import bootstrap, first_owner
from services.turns import setup, transcript
from services.usage import allowances, totals
from tests.support.servers import OWNER_KEY, Process

CALLS, MEMBERS, DAYS = 1_000_000, 10_000, 90
ROW = "startsOn member { name } model definitionName calls usage { inputTokens costUsd }"
ADD_CALLS = f"""
INSERT INTO usage (id, workspace_id, session_id, member_id, definition_id, model, input_tokens,
    output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost_usd, estimated,
    duration_ms, created_at)
SELECT 'use_' || n, $1, 'ses_' || n, 'mem_' || n % {MEMBERS}, 'agt_' || floor(random() * 50),
    'a:' || floor(random() * 4), 1000, 200, 0, 0, 0, 0.006, false, 900,
    now() - random() * $4::int * interval '1 day'
FROM generate_series($2::int, $3::int) AS n
"""
ADD_MEMBERS = f"""
INSERT INTO members (id, workspace_id, name, role, created_at)
SELECT 'mem_' || n, $1, 'Guest ' || n, 'GUEST', now() FROM generate_series(0, {MEMBERS} - 1) AS n
"""
ADD_BUDGETS = """
INSERT INTO budgets VALUES
    ('bdg_1', $1, '*', 'USD', 'MONTH', 1e9), ('bdg_2', $1, 'each', 'TOKENS', 'DAY', 1e9)
"""


async def seed(db):
    await migrate(db)
    await bootstrap(db, OWNER_KEY)
    workspace_id = (await first_owner(db)).workspace_id
    await db.runner.execute(ADD_MEMBERS, workspace_id)
    await db.runner.execute(ADD_CALLS, workspace_id, 1, CALLS, DAYS)
    await db.runner.execute("ANALYZE")
    began = time.perf_counter()
    await totals.fold(db)
    print(f"Folding: {(time.perf_counter() - began) / CALLS * 1e6:.0f} µs a call")
    await db.runner.execute("VACUUM ANALYZE")
    return workspace_id


async def in_postgres(db, name, sql, arguments):
    """The median execution time of a prepared statement."""
    async with db.transaction() as tx:
        await tx.runner.execute(f"PREPARE timed AS {sql}")
        times = []
        for values in arguments:
            written = ", ".join("NULL" if each is None else f"'{each}'" for each in values)
            plan = f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) EXECUTE timed({written})"
            times.append((await tx.runner.fetchval(plan))[0]["Execution Time"])
        await tx.runner.execute("DEALLOCATE timed")
    print(f"{statistics.median(times) * 1000:6.0f} µs in Postgres: {name}")


async def costs_of_a_turn(db, workspace_id):
    for start, verb in ((2 * CALLS, "DISABLE"), (3 * CALLS, "ENABLE")):
        await db.runner.execute(f"ALTER TABLE usage {verb} TRIGGER count_call")
        rows = [(workspace_id, n, n, 0) for n in range(start, start + 300)]
        await in_postgres(db, f"storing a call, trigger {verb.lower()}d", ADD_CALLS, rows)
    given = {"workspace": workspace_id, "member": "mem_7", "agent": None, "wanted": "ses_1"}
    given |= allowances.current_periods() | {"key": None, "until": transcript.END}
    read = setup._with_transcript(transcript.Shape(False, False, False))
    *unbudgeted, _ = (whole := read._clause).selected_columns
    for name, statement in (
        ("rights and transcript alone", Statement(whole.with_only_columns(*unbudgeted), dict)),
        ("rights, transcript and no budget", read),
        ("rights, transcript and two budgets", read),
    ):
        if "two" in name:
            await db.runner.execute(ADD_BUDGETS, workspace_id)
        sql, values = statement.bind(given)
        await in_postgres(db, name, sql, [values] * 300)


async def reports(folder, database_url):
    settings = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
    today = now().date()
    async with aiohttp.ClientSession() as http:
        server = await Process(http, folder, settings).start()
        try:
            for days, how in (
                (DAYS, "interval: DAY"),
                (DAYS, "interval: MONTH, groupBy: MODEL"),
                (DAYS, "groupBy: DEFINITION"),
                (DAYS, 'interval: DAY, groupBy: MODEL, memberId: "mem_7"'),
                (30, "groupBy: MEMBER, largestFirst: true"),
                (DAYS, "groupBy: MEMBER, largestFirst: true"),
                (DAYS, "interval: DAY, groupBy: MEMBER"),
            ):
                span = f'since: "{today - timedelta(days)}", until: "{today}"'
                query = f"{{ usageReport({span}, {how}, first: 100) {{ nodes {{ {ROW} }} }} }}"
                times = [await time_query(server.owner, query) for _ in range(5)]
                print(f"{statistics.median(times):6.0f} ms: {days} days, {how}")
        finally:
            await server.end()


async def measure(folder, database_url):
    async with open_database(database_url, 2) as db:
        await costs_of_a_turn(db, await seed(db))
    await reports(folder, database_url)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(measure(Path(scratch), url))
