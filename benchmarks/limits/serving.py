"""The limits that are met only while a request is being served."""

import asyncio
import json
import re
import time
from collections import Counter
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import aiohttp

from benchmarks.limits.cases import KB, OVER, limit, names, word
from benchmarks.limits.nearer import nearer
from server import execution, gate
from services.activity import series
from subscriptions import watcher
from tests.support.client import ApiError, only_field, refused
from tests.support.files import upload
from tests.support.records import change
from tests.test_limits import PING, aliased

LIMITS = []
_HELD = "each is held for a second"
_BEHIND = "A subscriber's backlog"
_MONDAY = datetime(2000, 1, 3, 12, tzinfo=UTC)
_WEEKLY_RUNS = """
INSERT INTO runs SELECT copy.* FROM runs, generate_series(0, $3 - 1) n,
LATERAL (SELECT $4::timestamptz + n / cardinality($2::text[]) * interval '168 hours' AS at) week,
jsonb_populate_record(runs, jsonb_build_object(
    'id', 'run_' || left(md5(random()::text), 26), 'session_id', NULL,
    'definition_id', ($2::text[])[n % cardinality($2::text[]) + 1],
    'created_at', at, 'started_at', at, 'ended_at', at
)) copy WHERE runs.id = $1"""
_MORE_PARTS = """UPDATE messages SET parts = (
    SELECT jsonb_agg('{"type": "text", "text": "a"}'::jsonb) FROM generate_series(1, $2)
) || parts::jsonb WHERE id = $1"""
_SERIES = """query($filter: ActivityFilter!, $zone: String) {
  activitySeries(filter: $filter, interval: WEEK, timezone: $zone, groupBy: DEFINITION) { runCount }
}"""
_wrong_keys_sent = Counter()  # to each server


@limit(LIMITS, "An operation, while it runs", execution.MAX_STEPS, "steps through fields and lists")
async def _steps(rig, count):
    """A step is a field that is not read directly, or an item of a list that holds such a field.

    A message's parts are listed 40 times, and one is a file. Root fields make up the rest.
    """
    each, rest = divmod(count - 4, 40)
    session_id = await rig.owner.create_session(mode="DISCUSSION")
    file_id = (await upload(rig.owner, "a.txt", "a"))["id"]
    sent = await rig.owner.send("", sessionId=session_id, fileIds=[file_id])
    await rig.sql(_MORE_PARTS, sent["message"]["id"], each - 3)
    lists = aliased(40, "parts { ... on FilePart { file { name } } }")
    session = f'session(id: "{session_id}")'
    others = aliased(rest, f"{session} {{ id }}")
    query = f"{{ {session} {{ messages {{ nodes {{ {lists} }} }} }} {others} }}"
    async with rig.trying():
        answer = await rig.owner.raw(query)
        if errors := answer.get("errors"):
            assert answer["data"] is None
            raise ApiError(errors)
    (node,) = answer["data"].pop("session")["messages"]["nodes"]
    assert [*node.values()] == [[*[{}] * (each - 3), {"file": {"name": "a.txt"}}]] * 40
    assert all(answer["data"].values())


@nearer(LIMITS, "`activitySeries`", series.MAX_POINTS, "points", OVER)
async def _points(rig, count):
    """Weeks in UTC are read from totals, and those of another zone from each run's facts."""
    ids = [await rig.owner.create_routine(name) for name in names(100)]
    run = await rig.owner.run(await rig.owner.run_routine(ids[0]))
    await rig.sql(_WEEKLY_RUNS, run["id"], ids, count, _MONDAY)
    until = _MONDAY + timedelta(weeks=count // len(ids) + 1)
    span = {"since": _MONDAY.isoformat(), "until": until.isoformat()}
    async with rig.trying():
        first, second = [
            await rig.owner.raw(_SERIES, filter=span, zone=zone) for zone in ("UTC", "Asia/Tokyo")
        ]
        assert first == second
        assert only_field(first) == [{"runCount": 1}] * count


@asynccontextmanager
async def _behind(rig):
    """Gives a session whose subscriber reads nothing until the block has ended.

    Their first event is more than the network holds, and the server stalls in writing the next.
    All that follow wait in their backlog.
    """
    session_id = await rig.owner.import_session(word(1_000_000), mode="DISCUSSION")
    large = f"session {{ messages {{ nodes {{ {aliased(20, 'text')} }} }} }}"
    query = f"""subscription {{ sessionEvents(sessionId: "{session_id}") {{
      seq ... on UpToDate {{ {large} }} }} }}"""
    http = await rig.enter(aiohttp.ClientSession())  # with small buffers
    headers = rig.owner.headers | {"accept": "text/event-stream"}
    response = await rig.enter(
        http.post(rig.owner.endpoint, json={"query": query}, headers=headers)
    )
    await response.content.readuntil(b'"nodes"')
    first = (await rig.owner.update_session(session_id, title="Stalled"))["seq"]
    async with rig.trying(but=["sessions", "participants", "events", "messages"]):
        yield session_id
        last, read, tail = (await rig.owner.session(session_id))["seq"], bytearray(), b""
        while not re.search(rb'"seq":%d}.*\n|event: complete' % last, tail):
            read += (piece := await response.content.readany())
            assert piece, "The stream broke off."
            tail = read[-len(piece) - 30 :]
        results = re.findall(rb"^data: (.+)\n", read, re.MULTILINE)
        seqs = [only_field(json.loads(result))["seq"] for result in results]
    assert seqs == [*range(first, last + 1)]


@nearer(LIMITS, _BEHIND, watcher.MAX_WAITING_EVENTS, "events", "TOO_SLOW", seconds=10)
async def _backlog(rig, count):
    async with _behind(rig) as session_id:
        renames = [
            f'{name}: updateSession(input: {{sessionId: "{session_id}", title: "{name}"}}) {PING}'
            for name in names(count)
        ]
        for start in range(0, count, 100):
            answer = await rig.owner.raw(f"mutation {{ {' '.join(renames[start : start + 100])} }}")
            assert "errors" not in answer


@nearer(
    LIMITS, _BEHIND, watcher.MAX_WAITING_BYTES, "bytes", "TOO_SLOW", margin=128 * KB, seconds=10
)
async def _backlog_bytes(rig, size):
    """What is stored beside the texts counts too. It is the next event that finds no room."""
    async with _behind(rig) as session_id:
        for done in range(0, size, 1_000_000):
            fields = {"sessionId": session_id, "text": "a".ljust(min(size - done, 1_000_000), ".")}
            await change(rig.owner, "sendMessage", "__typename", **fields)
        await rig.owner.update_session(session_id, title="Last")


async def _held(rig, count):
    """How many of so many wrong keys were held before they were refused."""

    async def is_held(name):
        began = time.monotonic()
        error = await refused(rig.owner.using(key=f"wrong.{name}").query(PING))
        assert error.code == "UNAUTHENTICATED", error
        return time.monotonic() - began >= gate.HOLD_SECONDS * 0.99

    _wrong_keys_sent[rig.owner.url] += count
    return sum(await asyncio.gather(*map(is_held, names(count))))


@limit(
    LIMITS,
    "Everyone together, in one process",
    gate.MAX_WRONG_KEYS,
    "[wrong keys](transports.md#limits) a minute",
    _HELD,
)
async def _wrong_keys(rig, count):
    """Each side adds to the keys of the one before, so as not to wait for a new minute."""
    async with rig.trying():
        held = await _held(rig, count - _wrong_keys_sent[rig.owner.url])
        if count > gate.MAX_WRONG_KEYS and not held:  # a minute may have ended in between
            await asyncio.sleep(gate.WINDOW_SECONDS)
            held, _wrong_keys_sent[rig.owner.url] = await _held(rig, count), count
        await rig.owner.query(PING)
    return _HELD if held else None
