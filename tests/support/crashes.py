"""Fires schedules and calls webhooks while real servers are killed, and recounts the runs."""

import asyncio
import itertools
import json
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp

from tests.support.client import eventually
from tests.support.routines import set_schedule

CALLERS = 8
MAKE_ONE_DUE = """UPDATE triggers SET next_run_at = clock_timestamp()
  WHERE definition_id = $1 AND next_run_at > now() RETURNING next_run_at"""


async def fire_through_crashes(servers, db, chance, *, count, routines, pause):
    """`count` occurrences and as many accepted calls, with `pause` seconds after each occurrence.

    Asserts that each gave one run, and gives the number of kills and of runs by status.
    """
    owner = servers[0].owner
    routine_ids = [await owner.create_routine() for _ in range(routines)]
    paths = [urlsplit((await owner.create_webhook(id))["webhookUrl"]).path for id in routine_ids]
    for routine_id in routine_ids:
        await set_schedule(owner, routine_id, allowOverlap=True)
    due, accepted, kills = [], {}, 0

    async def occur():
        for routine_id in itertools.islice(itertools.cycle(routine_ids), count):
            at = await eventually(lambda id=routine_id: db.fetchval(MAKE_ONE_DUE, id), 60)
            due.append(at.isoformat())
            await asyncio.sleep(pause)

    async def call(number):
        """Without a key, a call that got no answer may have been stored, so a retry is another."""
        path, keyed = chance.choice(paths), number % 2
        for attempt in itertools.count():
            name = f"{number}" if keyed else f"{number}.{attempt}"
            url, headers = chance.choice(servers).owner.url + path, {"idempotency-key": name}
            with suppress(aiohttp.ClientError):
                async with owner.http.post(url, json=name, headers=headers if keyed else {}) as got:
                    assert got.status == 202, await got.text()
                    accepted[name] = (await got.json())["runId"]
                    return

    async def keep_calling(first):
        for number in range(first, count, CALLERS):
            await asyncio.sleep(chance.uniform(0, 2 * pause * CALLERS))
            await call(number)

    work = asyncio.gather(occur(), *map(keep_calling, range(CALLERS)))
    while not (kills and work.done()):
        await asyncio.sleep(chance.uniform(0.1, 0.6))
        victim = chance.choice(servers)
        await victim.end()
        await victim.start()
        kills += 1
    await work

    unfinished = """SELECT FROM runs WHERE ended_at IS NULL
      UNION ALL SELECT FROM triggers WHERE next_run_at <= now()"""
    await eventually(lambda: db.fetchval(f"SELECT NOT EXISTS ({unfinished})"), 90)
    runs = await db.fetch("SELECT id, source, status, input::text, session_id FROM runs")
    occurred = [json.loads(r["input"])["scheduledFor"] for r in runs if r["source"] == "SCHEDULE"]
    called = [(json.loads(r["input"]), r["id"]) for r in runs if r["source"] == "TRIGGER"]
    assert len(due) == len(accepted) == count
    assert sorted(occurred) == sorted(due)
    assert sorted(each for each in called if each[0] in accepted) == sorted(accepted.items())
    begun = await db.fetch("SELECT session_id FROM turns")
    assert Counter(r["session_id"] for r in begun) == Counter(r["session_id"] for r in runs)
    return kills, Counter(run["status"] for run in runs)
