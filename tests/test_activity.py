"""Every aggregate against a plain recount, and the stream against a fresh query."""

import asyncio
import math
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from models.base import now
from models.tokens import Usage
from models.turns import Failure
from services.activity import following
from tests.support.activity import outsiders, run_maker, store_runs, workspace_key
from tests.support.client import refused

SUMMARY = """id definitionId definition { name } lastRunAt lastRunStatus lastRunError
  lastRunSession { id } runningCount weekRunCount weekFailedCount"""
DAY = "id definitionId day runCount failedCount"
RUN = "id status definition { id }"
SERIES = """query($filter: ActivityFilter!, $interval: ActivityInterval, $timezone: String,
  $groupBy: ActivityGroup) {
  activitySeries(filter: $filter, interval: $interval, timezone: $timezone, groupBy: $groupBy) {
    startsAt group runCount failedCount successRate p50DurationMs p95DurationMs
    inputTokens outputTokens costUsd unpricedCount } }"""
FAILURES = """query($filter: ActivityFilter!, $first: Int) {
  failureGroups(filter: $filter, first: $first) {
    code message count definitionIds firstAt lastAt } }"""
CHANGES = f"""subscription {{ activityChanged {{
  summary {{ {SUMMARY} }} day {{ {DAY} }} run {{ {RUN} }} removedDefinitionId }} }}"""
EMPTY = dict.fromkeys(("summary", "day", "run", "removedDefinitionId"))
GROUPS = {"DEFINITION": "definition_id", "MODEL": "model", "SOURCE": "source", "STATUS": "status"}
CLOCK_CHANGES = {
    "UTC": "2026-03-01T00:00Z",
    "Asia/Kolkata": "2026-03-31T18:30Z",
    "Asia/Kathmandu": "2026-03-31T18:15Z",
    "America/St_Johns": "2026-11-01T04:30Z",
    "Europe/Paris": "2026-03-29T01:00Z",
    "Australia/Lord_Howe": "2026-10-03T15:30Z",  # by half an hour
    "America/Havana": "2026-11-01T05:00Z",  # midnight comes twice
    "America/Santiago": "2026-09-06T04:00Z",  # and not at all
}
QUARTER = timedelta(minutes=15)


def iso(instant):
    return instant.isoformat()


async def delete_routine(client, routine_id):
    await client.mutate("deleteRoutine", "RoutineIdInput", "deletedId", routineId=routine_id)


async def seed(server, rng, instants):
    """Runs that are inserted, changed and deleted. Returns the definitions and runs that count."""
    owner, make = server.owner, await run_maker(server)
    ids = [await owner.create_routine(), await owner.create_routine(), await owner.create_agent()]
    deleted, runs = await owner.create_routine(), []
    for at in instants:
        status = rng.choice(["COMPLETED", "COMPLETED", "FAILED", "CANCELLED", "SKIPPED", "WAITING"])
        took = timedelta(milliseconds=10 ** rng.uniform(-1, 8))
        error = Failure(rng.choice("AB"), rng.choice("xy") * rng.choice([5, 200, 300]), False)
        cost = rng.choice([None, rng.random(), rng.random() / 1e6])
        run = make(
            rng.choice([*ids, deleted]),
            status=status,
            source=rng.choice(["MANUAL", "SCHEDULE", "TRIGGER"]),
            model=rng.choice([None, "a:one", "a:two"]),
            usage=Usage(rng.randrange(2**31), rng.randrange(900), cost_usd=cost),
            error=error if status in ("FAILED", "SKIPPED") else None,
            created_at=at,
            started_at=at + timedelta(seconds=3),
            ended_at=None if status == "WAITING" else at + timedelta(seconds=3) + took,
        )
        runs.append(run)
    at_first = {"status": "RUNNING", "model": "a:old", "usage": Usage(5), "ended_at": None}
    await store_runs(server.db, [run.model_copy(update=at_first) for run in runs[::2]])
    await store_runs(server.db, runs[1::2])
    await server.sql(
        """UPDATE runs
        SET (status, model, usage, ended_at) = (n.status, n.model, n.usage, n.ended_at)
        FROM json_populate_recordset(NULL::runs, $1) AS n WHERE runs.id = n.id""",
        [run.model_dump(mode="json") for run in runs],
    )
    await server.sql("DELETE FROM runs WHERE id = ANY($1)", [run.id for run in runs[:20]])
    await delete_routine(owner, deleted)
    return ids, [r for r in runs[20:] if r.definition_id != deleted and r.status != "SKIPPED"]


def failed(runs):
    return sum(run.status == "FAILED" for run in runs)


def grouped(runs, key):
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def bucket_of(instant, interval, zone):
    """Walks back until the wall clock shows another hour, day, week or month."""

    def label(at):
        local = at.astimezone(zone)
        return {
            "HOUR": (local.date(), local.hour, local.utcoffset()),
            "DAY": local.date(),
            "WEEK": local.isocalendar()[:2],
            "MONTH": (local.year, local.month),
        }[interval]

    at = instant.replace(minute=instant.minute // 15 * 15, second=0, microsecond=0)
    for step in (QUARTER * 96, QUARTER * 4, QUARTER):
        while label(at - step) == label(instant):
            at -= step
    return at


def recount(runs):
    decided = [run for run in runs if run.status in ("COMPLETED", "FAILED")]
    times = sorted((run.ended_at - run.started_at).total_seconds() * 1000 for run in decided)

    def percentile(share):
        rank = math.ceil(len(times) * share / 100)
        return pytest.approx(times[rank - 1], rel=0.05, abs=1) if times else None

    return {
        "runCount": len(runs),
        "failedCount": failed(runs),
        "successRate": pytest.approx(1 - failed(runs) / len(decided)) if decided else None,
        "p50DurationMs": percentile(50),
        "p95DurationMs": percentile(95),
        "inputTokens": sum(run.usage.input_tokens for run in runs),
        "outputTokens": sum(run.usage.output_tokens for run in runs),
        "costUsd": pytest.approx(sum(run.usage.cost_usd or 0 for run in runs)),
        "unpricedCount": sum(run.usage.cost_usd is None for run in runs),
    }


async def test_series_and_failures_equal_a_recount_in_awkward_zones(server, owner, monkeypatch):
    monkeypatch.setattr("services.activity.series.DEFINITIONS_AT_ONCE", 1)
    rng = random.Random(4)
    changes = {zone: datetime.fromisoformat(at) for zone, at in CLOCK_CHANGES.items()}
    instants = [
        at + QUARTER * rng.randint(-reach, reach) + timedelta(seconds=rng.choice([0, -1e-6, 400]))
        for at in changes.values()
        for reach in (8, 200, 1500)
        for _ in range(40)
    ]
    ids, runs = await seed(server, rng, instants)
    scopes = [{}, {}, {"definitionId": ids[0]}, {"definitionKind": "AGENT"}]
    for zone, at in changes.items():
        for interval in ("HOUR", "DAY", "WEEK", "MONTH"):
            for group in (None, "DEFINITION", rng.choice(["MODEL", "SOURCE", "STATUS"])):
                days = 1 if interval == "HOUR" else 14
                since, until = (at + timedelta(days * s * rng.uniform(0.1, 1)) for s in (-1, 1))
                scope = rng.choice(scopes)
                chosen = [
                    run
                    for run in runs
                    if since <= run.created_at < until
                    and scope.get("definitionId", run.definition_id) == run.definition_id
                    and scope.get("definitionKind", run.definition_kind) == run.definition_kind
                ]
                expected = defaultdict(list)
                for run in chosen:
                    start = iso(bucket_of(run.created_at, interval, ZoneInfo(zone)))
                    expected[start, group and getattr(run, GROUPS[group])].append(run)
                filter = {"since": iso(since), "until": iso(until), **scope}
                points = await owner.query(
                    SERIES, filter=filter, interval=interval, timezone=zone.lower(), groupBy=group
                )
                assert points == [
                    {"startsAt": start, "group": key, **recount(expected[start, key])}
                    for start, key in sorted(expected, key=lambda k: (k[0], k[1] or ""))
                ], (zone, interval, group, filter)

    since, until = datetime(2026, 3, 20, tzinfo=UTC), datetime(2026, 11, 1, tzinfo=UTC)
    failures = [run for run in runs if run.status == "FAILED" and since <= run.created_at < until]
    groups = grouped(failures, lambda run: (run.error.code, run.error.message[:200]))
    expected = [
        {
            "code": code,
            "message": message,
            "count": len(group),
            "definitionIds": sorted({run.definition_id for run in group}),
            "firstAt": iso(min(run.created_at for run in group)),
            "lastAt": iso(max(run.created_at for run in group)),
        }
        for (code, message), group in groups.items()
    ]
    expected.sort(key=lambda group: (group["count"], group["lastAt"]), reverse=True)
    filter = {"since": iso(since), "until": iso(until)}
    assert await owner.query(FAILURES, filter=filter) == expected
    assert await owner.query(FAILURES, filter=filter, first=2) == expected[:2]


async def test_summaries_and_days_equal_a_recount_for_those_who_may_see_them(server, owner):
    rng, present = random.Random(5), now()
    hours = [rng.randrange(reach) + 0.5 for reach in (24 * 400, 24 * 9) for _ in range(400)]
    ids, runs = await seed(server, rng, [present - timedelta(hours=h) for h in hours])
    long_error = Failure("A", "e" * 300, False)
    make = await run_maker(server)
    runs.append(make(ids[0], status="FAILED", error=long_error))
    await store_runs(server.db, [runs[-1], make(ids[0], status="SKIPPED")])
    idle = await owner.create_routine()

    summaries = await (await workspace_key(server)).query(f"{{ activity {{ {SUMMARY} }} }}")
    assert {summary["definitionId"] for summary in summaries} == {*ids, idle}
    for summary in summaries:
        its = [run for run in runs if run.definition_id == summary["definitionId"]]
        week = [run for run in its if present - run.created_at < timedelta(days=7)]
        last = max(its, key=lambda run: (run.created_at, run.id), default=None)
        assert summary == summary | {
            "lastRunAt": last and iso(last.created_at),
            "lastRunStatus": last and last.status,
            "lastRunError": last.error.message[:200] if last and last.error else None,
            "runningCount": sum(run.ended_at is None for run in its),
            "weekRunCount": len(week),
            "weekFailedCount": failed(week),
        }
    node = f"query($id: ID!) {{ node(id: $id) {{ ... on ActivitySummary {{ {SUMMARY} }} }} }}"
    assert await owner.query(node, id=summaries[1]["id"]) == summaries[1]

    by_day = grouped(runs, lambda run: (run.created_at.date(), run.definition_id))
    for argument, days in (("", 188), ("(days: 1)", 1), ("(days: 366)", 366)):
        rows = await owner.query(f"{{ dailyActivity{argument} {{ {DAY} }} }}")
        assert len({row.pop("id") for row in rows}) == len(rows)
        assert rows == [
            {"definitionId": key, "day": iso(day), "runCount": len(of), "failedCount": failed(of)}
            for (day, key), of in sorted(by_day.items())
            if key.startswith("rtn") and (now().date() - day).days < days
        ]

    since = {"since": iso(present - timedelta(days=30))}
    guest, stranger = await outsiders(server)
    theirs = await stranger.create_routine()
    assert await guest.query("{ activity { id } }") == []
    assert await stranger.query("{ activity { definitionId } }") == [{"definitionId": theirs}]
    for outsider in (guest, stranger):
        assert await outsider.query("{ dailyActivity { id } }") == []
        assert [await outsider.query(node, id=each["id"]) for each in summaries] == [None] * 4
        for filter in (since, since | {"definitionId": ids[0]}):
            assert await outsider.query(SERIES, filter=filter) == []
            assert await outsider.query(FAILURES, filter=filter) == []


async def test_bad_ranges_zones_and_sizes_are_refused(server, owner, monkeypatch):
    year = {"since": "2025-01-01T00:00Z", "until": "2026-01-01T00:00Z"}
    for document, variables, field in (
        (SERIES, {"filter": year | {"since": year["until"]}}, "since"),
        (SERIES, {"filter": {"since": "0001-01-01T00:00Z"}}, "since"),
        (SERIES, {"filter": year | {"until": "9999-12-31T00:00Z"}}, "until"),
        (SERIES, {"filter": year, "timezone": "Mars/Olympus"}, "timezone"),
        (SERIES, {"filter": year, "interval": "HOUR"}, "interval"),
        (FAILURES, {"filter": {"since": "2999-01-01T00:00Z"}}, "since"),
        (FAILURES, {"filter": year, "first": 101}, "first"),
        ("{ dailyActivity(days: 0) { id } }", {}, "days"),
        ("{ dailyActivity(days: 367) { id } }", {}, "days"),
    ):
        assert (await refused(owner.query(document, **variables))).field == field
    many = " ".join(f"a{n}: dailyActivity {{ id }}" for n in range(13))
    assert (await refused(owner.query(f"{{ {many} }}"))).code == "LIMIT_EXCEEDED"

    make, routine_id = await run_maker(server), await owner.create_routine()
    await store_runs(server.db, [make(routine_id, source=each) for each in ("MANUAL", "AGENT")])
    monkeypatch.setattr("services.activity.series.MAX_POINTS", 1)
    recent = {"since": iso(now() - timedelta(days=1))}
    assert (await refused(owner.query(SERIES, filter=recent, groupBy="SOURCE"))).field == "interval"
    await store_runs(server.db, [make(await owner.create_routine())])
    by_definition = owner.query(SERIES, filter=recent, groupBy="DEFINITION")
    assert (await refused(by_definition)).field == "interval"


async def test_writers_of_one_slot_never_wait_for_each_other(server, owner):
    make, routine_id, at = await run_maker(server), await owner.create_routine(), now()
    await store_runs(server.db, [make(routine_id, created_at=at)])
    async with server.db.transaction() as first, server.db.transaction() as second:
        for tx in (first, second, first, second):
            await store_runs(tx, [make(routine_id, created_at=at)])
    assert await owner.query("{ dailyActivity { runCount } }") == [{"runCount": 5}]
    await store_runs(server.db, [make(routine_id, created_at=at)])
    assert await server.sql("SELECT run_count FROM run_totals") == [(6,)] * 4


async def test_a_day_whose_rows_cancel_out_is_left_out(server, owner):
    make, at = await run_maker(server), now()
    gone, kept, deleted = [await owner.create_routine() for _ in range(3)]
    runs = [make(each, created_at=at, status="FAILED") for each in (gone, kept, deleted)]
    await store_runs(server.db, runs)
    await delete_routine(owner, deleted)
    async with server.db.transaction() as tx:
        await tx.runner.execute("SELECT FROM run_totals FOR UPDATE")
        await server.sql("UPDATE runs SET status = 'SKIPPED' WHERE id = $1", runs[0].id)
        await store_runs(server.db, [make(kept, created_at=at)])
    counts = {"runCount": 2, "failedCount": 1}
    days = await owner.query("{ dailyActivity { definitionId runCount failedCount } }")
    assert days == [{"definitionId": kept, **counts}]
    since = {"since": iso(at - timedelta(days=1))}
    (point,) = await owner.query(SERIES, filter=since, groupBy="DEFINITION")
    assert point == point | {"group": kept, **counts}


async def fresh_dashboard(client):
    runs = f"runs(filter: {{definitionKind: ROUTINE}}, first: 100) {{ nodes {{ {RUN} }} }}"
    found = await client.raw(f"{{ activity {{ {SUMMARY} }} dailyActivity {{ {DAY} }} {runs} }}")
    summaries, days, page = found["data"].values()
    return {row["id"]: row for row in (*summaries, *days, *page["nodes"])}


async def catch_up(stream, dashboard, client):
    wanted = await fresh_dashboard(client)
    while dashboard != wanted:
        *rows, removed = (await stream.next()).values()
        dashboard |= {row["id"]: row for row in rows if row}
        for key, row in list(dashboard.items()):
            if removed == (row.get("definitionId") or row["definition"]["id"]):
                del dashboard[key]


async def test_a_dashboard_that_applies_changes_equals_a_fresh_query(start, redis):
    here, there = await start(redis_url=redis.url), await start(redis_url=redis.url)
    writer, make = there.owner, await run_maker(there)
    kept, doomed = await writer.create_routine(), await writer.create_routine()
    await store_runs(there.db, [make(doomed, created_at=now() - timedelta(days=3))])

    async def burst(*routine_ids):
        started = await asyncio.gather(*map(writer.run_routine, routine_ids * 6))
        await asyncio.gather(*map(writer.run, started))

    async with here.owner.subscribe(CHANGES) as stream:
        assert await stream.next() == EMPTY
        dashboard = await fresh_dashboard(here.owner)
        await burst(kept, doomed)
        await catch_up(stream, dashboard, here.owner)
        assert dashboard[f"act_{kept}"]["lastRunSession"]
        redis.stop()
        await burst(kept, await writer.create_routine("New"))
        await delete_routine(writer, doomed)
        redis.start()
        await catch_up(stream, dashboard, here.owner)
        assert f"act_{doomed}" not in dashboard
        await writer.mutate("restoreRoutine", "RoutineIdInput", "routine { id }", routineId=doomed)
        await burst(kept)
        for key, row in (await fresh_dashboard(here.owner)).items():
            if key.startswith("run_") and row["definition"]["id"] == doomed:
                dashboard[key] = row  # a restored routine's old runs are not pushed
        await catch_up(stream, dashboard, here.owner)
        assert dashboard[f"act_{doomed}"]["weekRunCount"] == 7


async def test_only_what_differs_and_may_be_seen_is_pushed(server, owner, monkeypatch):
    monkeypatch.setattr("subscriptions.bells.REREAD_SECONDS", 0.01)
    monkeypatch.setattr(following, "AGEING_SECONDS", 0)
    make, routine_id = await run_maker(server), await owner.create_routine()
    await store_runs(server.db, [make(routine_id)])
    guest, stranger = await outsiders(server)
    async with (
        owner.using(transport="ws").subscribe(CHANGES) as ours,
        guest.subscribe(CHANGES) as guests,
        stranger.subscribe(CHANGES) as strangers,
    ):
        assert [await stream.next() for stream in (ours, guests, strangers)] == [EMPTY] * 3

        async def next_run():
            while (change := await ours.next())["run"] is None:
                pass
            return change["run"]["id"]

        slow, quick, last = (make(routine_id) for _ in range(3))
        async with server.db.transaction() as tx:  # stamped first, and committed second
            await store_runs(tx, [slow])
            await store_runs(server.db, [quick])
            assert await next_run() == quick.id
        assert await next_run() == slow.id
        await store_runs(server.db, [last])
        assert await next_run() == last.id

        monkeypatch.setattr("services.activity.summaries.now", lambda: now() + timedelta(days=9))
        assert (await ours.next())["summary"]["weekRunCount"] == 0
        theirs = await stranger.create_routine()
        assert (await strangers.next())["summary"]["definitionId"] == theirs
        server.app.ctx.ringer.close()
        assert (await refused(guests.next())).code == "SHUTTING_DOWN"


async def test_a_long_list_is_read_as_a_short_one_is(server, owner, monkeypatch):
    await seed(server, random.Random(6), [now() - timedelta(hours=n) for n in range(200)])
    since = iso(now() - timedelta(days=9))
    document = f"""{{ dailyActivity {{ __typename {DAY} again: id }} activity {{ {SUMMARY} }}
      none: dailyActivity {{ id @skip(if: true) }} plain: activity {{ lastRunAt lastRunStatus }}
      activitySeries(filter: {{since: "{since}"}}, groupBy: MODEL) {{
        startsAt group costUsd inputTokens successRate }}
      failureGroups(filter: {{since: "{since}"}}) {{ count definitionIds }} }}"""
    expected = await owner.raw(document)
    assert all(expected["data"].values())
    monkeypatch.setattr("server.selections.LONG_LIST", 1)
    assert await owner.raw(document) == expected
    monkeypatch.setattr("server.execution.BoundedExecutor._steps_left", 5)
    assert len(await owner.query("{ dailyActivity { id } }")) > 5
