"""Usage reports, against a plain recount."""

import asyncio
import itertools
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from alembic import command

from infra.database import open_database
from models.base import now
from models.migrations import migrate, with_alembic
from models.people import Role
from services.housekeeping import purge_deleted_sessions
from services.usage import totals
from tests.support.activity import outsiders, workspace_key
from tests.support.client import refused
from tests.support.model_server import DEFAULT_MODEL, Tokens
from tests.support.routines import delete_routine
from tests.support.team import id_of
from tests.support.usage import PRICES, model_call, store_calls, workspace_id

REPORT = """query($since: Date!, $until: Date!, $interval: UsageInterval! = TOTAL, $by: UsageGroup,
  $member: ID, $largest: Boolean! = false, $first: Int, $after: String) {
  usageReport(since: $since, until: $until, interval: $interval, groupBy: $by, memberId: $member,
    largestFirst: $largest, first: $first, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { startsOn member { id } model definitionId definitionName hidden
      calls unpricedCalls pricedCostUsd
      usage { inputTokens outputTokens cachedTokens reasoningTokens costUsd estimated } } } }"""
START = datetime(2026, 1, 28, tzinfo=UTC)
COUNTS = ("input", "output", "cached", "reasoning")


async def report(client, **variables):
    days = {"since": str(now().date() - timedelta(1)), "until": str(now().date() + timedelta(1))}
    page = await client.query(REPORT, **days | variables)
    if not page["pageInfo"]["hasNextPage"]:
        return page["nodes"]
    after = {"after": page["pageInfo"]["endCursor"]}
    return page["nodes"] + await report(client, **variables | after)


def random_calls(workspace, member_ids, definition_ids):
    rng = random.Random(5)
    return [
        model_call(
            rng.choice([workspace] * 9 + ["wsp_other"]),
            member_id=rng.choice([*member_ids, None]),
            definition_id=rng.choice([*definition_ids, None]),
            model=(model := rng.choice(["a:one", "a:two", "b:unpriced"])),
            cost_usd=None if model == "b:unpriced" else rng.randrange(1000) / 1024,
            estimated=rng.random() < 0.05,
            created_at=START
            + timedelta(hours=rng.randrange(0, 8 * 24, 6), seconds=-rng.randrange(2)),
            **{f"{name}_tokens": rng.randrange(10**9) for name in COUNTS},
        )
        for _ in range(300)
    ]


def recount(calls, since, interval, by, names):
    groups = defaultdict(list)
    for call in calls:
        day = call.created_at.date()
        starts = {"DAY": day, "MONTH": max(since, day.replace(day=1)), "TOTAL": since}[interval]
        keys = {"MEMBER": call.member_id, "MODEL": call.model, "DEFINITION": call.definition_id}
        groups[starts, keys.get(by) or ""].append(call)
    rows = []
    for (starts, key), group in sorted(groups.items()):
        unpriced = sum(call.cost_usd is None for call in group)
        cost = pytest.approx(sum(call.cost_usd or 0 for call in group))
        used = {f"{n}Tokens": sum(getattr(call, f"{n}_tokens") for call in group) for n in COUNTS}
        used["costUsd"] = None if unpriced else cost
        used["estimated"] = any(call.estimated for call in group)
        rows.append(
            {
                "startsOn": str(starts),
                "member": {"id": key} if by == "MEMBER" and key else None,
                "model": key if by == "MODEL" else None,
                "definitionId": key if key in names else None,
                "definitionName": names.get(key),
                "hidden": False,
                "calls": len(group),
                "unpricedCalls": unpriced,
                "pricedCostUsd": cost,
                "usage": used,
            }
        )
    return rows


async def test_each_report_equals_a_plain_recount(server, owner):
    workspace = await workspace_id(owner)
    people = [await id_of(client) for client in (owner, await owner.guest())]
    names = {await owner.create_agent("A"): "A", (gone := await owner.create_routine("R")): "R"}
    await delete_routine(owner, gone)
    calls = random_calls(workspace, people, names)
    for batch in (calls[:100], calls[100:200]):
        await store_calls(server.db, batch)
        await asyncio.gather(totals.fold(server.db), totals.fold(server.db))
    since, until = (START + timedelta(1)).date(), (START + timedelta(6)).date()
    days = {"since": str(since), "until": str(until), "first": 7}
    ours = [
        c for c in calls if c.workspace_id == workspace and since <= c.created_at.date() <= until
    ]
    groups = (None, "MEMBER", "MODEL", "DEFINITION")

    await store_calls(server.db, calls[200:])
    holder = await server.db.connect()
    await holder.execute("BEGIN; SELECT FROM usage_pending FOR UPDATE")  # so these stay unfolded
    intervals = ("DAY", "MONTH", "TOTAL")
    for interval, by, member in itertools.product(intervals, groups, (None, people[1])):
        theirs = [call for call in ours if member in (None, call.member_id)]
        found = await report(owner, interval=interval, by=by, member=member, **days)
        assert found == recount(theirs, since, interval, by, names)
    await holder.close()
    largest = await report(owner, by="MODEL", largest=True, **days | {"first": 1})
    assert largest == sorted(
        recount(ours, since, "TOTAL", "MODEL", names),
        key=lambda row: -row["usage"]["inputTokens"] - row["usage"]["outputTokens"],
    )


async def test_the_migration_counts_earlier_calls_as_later_ones_are_counted(empty_database_url):
    calls, everything = random_calls("wsp_a", ["mem_a"], ["agt_a"]), "TABLE usage_days"
    async with open_database(empty_database_url, 2) as db:
        await with_alembic(db, lambda config: command.upgrade(config, "0011"))
        await store_calls(db, calls)
        await migrate(db)
        filled = sorted(map(tuple, await db.runner.fetch(everything)))
        await db.runner.execute("TRUNCATE usage, usage_days")
        await store_calls(db, calls)
        await totals.fold(db)
        assert sorted(map(tuple, await db.runner.fetch(everything))) == filled != []
        assert await db.runner.fetch("TABLE usage_pending") == []


async def test_totals_outlive_sessions_and_name_no_private_agent(start, model):
    server = await start(PRICES)
    owner, member = server.owner, await server.member("Member", Role.MEMBER)
    model.answer_with(lambda _: ["Hi", Tokens(input=800, output=200, cached=300, reasoning=50)])
    for name in ("Secret", "Hush"):
        turn = await member.ask("Hi", agentId=await member.create_agent(name))
        await member.delete_session(turn["sessionId"])
    await purge_deleted_sessions(server.db)
    await server.sql("UPDATE definitions SET visibility = 'PRIVATE'")

    (row,) = await report(owner, by="DEFINITION")
    assert (row["hidden"], row["definitionId"], row["definitionName"]) == (True, None, None)
    assert (row["calls"], *row["usage"].values()) == (2, 1600, 400, 600, 100, 2, False)
    own = await report(member, by="DEFINITION", member=await id_of(member))
    assert [each["definitionName"] for each in own] == ["Secret", "Hush"]
    assert [each["model"] for each in await report(owner, by="MODEL")] == [DEFAULT_MODEL]


async def test_who_may_read_usage(server, owner):
    (guest, outsider), backend = await outsiders(server), await workspace_key(server)
    ours = await id_of(owner)
    for client in (owner, guest):
        await client.ask("Hi")
    assert (await report(guest, member=await id_of(guest)))[0]["calls"] == 1
    assert (await report(backend))[0]["calls"] == 2
    assert await report(outsider) == []
    for client in (guest, await server.member("Member", Role.MEMBER)):
        for member in (None, ours, "*"):
            assert (await refused(report(client, member=member))).code == "FORBIDDEN"
    assert (await refused(report(outsider, member=ours))).code == "NOT_FOUND"
    for field, variables in (
        ("since", {"since": "soon"}),
        ("until", {"since": "2027-01-02", "until": "2027-01-01"}),
        ("until", {"since": "2027-01-01", "until": "2028-01-02"}),
        ("after", {"after": "nonsense"}),
    ):
        error = await refused(report(owner, **variables))
        assert error.code == "VALIDATION_FAILED" and field in error.message
