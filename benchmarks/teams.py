"""What a sidebar takes among a million sessions, and a post to reach 500 connected inboxes.

A real server process, with its own Postgres and Redis. The clients run in this process, whose CPU
is not counted. Given a folder, it keeps its database there, and seeds it only once.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import product
from pathlib import Path
from unittest.mock import patch

import aiohttp
import psutil

from benchmarks.activity import time_query
from benchmarks.tools import cpu_seconds
from infra.database import Queries, open_database
from infra.embedded_postgres import embedded_postgres
from infra.model_settings import ModelSettings
from models.base import now
from models.migrations import migrate
from models.people import members
from models.sessions import Participant, Session, participants, sessions
from services.keys import first_owner, issue_key
from services.session_lists import SessionOrder, SessionScope
from tests.support.inbox import jobs_done
from tests.support.servers import OWNER_KEY, SECRET_KEY, Process, serving
from tests.support.stores import RedisServer

SESSIONS = 1_000_000
MEMBERS = 10_000
BUSY_MEMBERS = 5  # the first ones, who own 15% of all sessions
PEOPLE = 500
ROUNDS = 20
BURST = 20
ROW = """id seq displayTitle preview phase unread archived isSpace lastActivityAt myRole
  participantCount invitation { note opened } owner { name }"""
CHANGES = f"""subscription {{ inboxChanged {{
  inbox {{ attentionCount unreadNotificationCount }} session {{ {ROW} }} removedSessionId
  notification {{ id type title body readAt session {{ id }} }} }} }}"""


def member_id(number):
    return f"mem_{number:026}"


def id_sql(prefix, number):
    return f"'{prefix}_' || lpad(({number})::text, 26, '0')"


async def copy(connection, table, row, source, **columns):
    """Insert `row` once for each row of `source`, with `columns` as SQL in place of its own."""
    names = ", ".join(table.c.keys())
    values = ", ".join(columns.get(column.name, f"t.{column.name}") for column in table.c)
    await connection.execute(
        f"INSERT INTO {table.name} ({names}) SELECT {values} "
        f"FROM json_populate_record(NULL::{table.name}, $1::text::json) t, {source}",
        row.model_dump_json(),
    )


async def seed(db):
    """One session in 11 is unread, and one in 23 is shared. A third of those are spaces."""
    owner, connection = await first_owner(db), await db.connect()
    await connection.execute("SET session_replication_role = replica")  # checks no foreign keys
    people = f"generate_series(0, {MEMBERS - 1}) n"
    named = {"id": id_sql("mem", "n"), "name": "'Person ' || n", "role": "'MEMBER'"}
    await copy(connection, members, owner, people, **named)
    common = {"workspace_id": owner.workspace_id, "kind": "CHAT", "last_activity_at": now()}
    others = f"{BUSY_MEMBERS} + n * 7 % {MEMBERS - BUSY_MEMBERS}"
    await copy(
        connection,
        sessions,
        Session(id="", created_at=now(), next_position=4, preview="Some words. " * 16, **common),
        f"generate_series(1::bigint, {SESSIONS}) n",
        id=id_sql("ses", "n"),
        owner_id=id_sql(
            "mem", f"CASE WHEN n % 20 < 3 THEN n / 20 % {BUSY_MEMBERS} ELSE {others} END"
        ),
        title="CASE WHEN n % 46 > 0 THEN 'Notes on topic ' || n % 997 END",
        last_activity_at=f"now() - ({SESSIONS} - n + n * 7919 % 50000) * interval '30 s'",
        invited_count="CASE WHEN n % 23 = 0 THEN 2 ELSE 0 END",
        is_space="n % 69 = 0",
    )
    place = "(substr(s.owner_id, 5)::int + k * (1 + substr(s.id, 5)::int % 4999))"
    await copy(
        connection,
        participants,
        Participant(session_id="", member_id="", unread_until=4, **common),
        "sessions s, generate_series(0, s.invited_count) k",
        session_id="s.id",
        member_id=id_sql("mem", f"{place} % {MEMBERS}"),
        last_activity_at="s.last_activity_at",
        changed_at="s.last_activity_at",
        read_position="CASE WHEN substr(s.id, 5)::int % 11 = 0 THEN 2 ELSE 4 END",
        in_space="s.is_space",
        invited_at="CASE WHEN k > 0 THEN s.last_activity_at END",
    )
    await connection.execute("VACUUM ANALYZE")
    await connection.close()


async def prepare(database_url):
    """The keys of the first members."""
    async with open_database(database_url, 2) as db:
        await migrate(db)
        if not await db.runner.fetchval("SELECT EXISTS (SELECT FROM participants)"):
            await seed(db)
        workspace_id = (await first_owner(db)).workspace_id
        return [(await issue_key(db, workspace_id, member_id(n), "Key"))[1] for n in range(PEOPLE)]


def queries():
    filters = [f"scope: {scope}" for scope in SessionScope]
    filters += [f'search: "{text}"' for text in ("notes", "topic 99", "no such words")]
    for only, order in product(filters, SessionOrder):
        field = f"sessions(first: 30, filter: {{{only}}}, orderBy: {order})"
        yield f"{only}, {order}", f"{{ {field} {{ nodes {{ {ROW} }} }} }}"
    for count in (3, PEOPLE):
        ids = ", ".join(f'"{member_id(n)}"' for n in range(count))
        yield f"spaceFor, {count} people", f"{{ spaceFor(memberIds: [{ids}]) {{ {ROW} }} }}"


async def count_statements(server, key, query):
    """Takes a server in this process. The caller's own look-up is cached, and not counted."""
    run, background, statements = Queries.all, asyncio.all_tasks(), []

    async def recording(self, statement, /, **params):
        if asyncio.current_task() not in background and "workspace" in params:
            statements.append(statement)
        return await run(self, statement, **params)

    with patch.object(Queries, "all", recording):
        await server.owner.using(key=key).query(query)
    return len(statements)


async def make_space(client):
    invitations = [{"memberId": member_id(n), "role": "POST"} for n in range(1, PEOPLE)]
    return await client.create_session(
        title="Everyone", isSpace=True, mode="DISCUSSION", invitations=invitations
    )


async def time_sidebars(client, counts, roots):
    for name, query in queries():
        first, before = await time_query(client, query), cpu_seconds(roots)
        times = [await time_query(client, query) for _ in range(ROUNDS)]
        cpu = (cpu_seconds(roots) - before) / ROUNDS * 1000
        print(
            f"{statistics.median(times):6.1f} ms, {cpu:5.1f} of CPU, at first {first:4.0f}, "
            f"{counts[client.key, name]} statements: {name}"
        )


async def time_posts(clients, space_id, roots):
    async def shown(stream, seq):
        while ((await stream.next())["session"] or {}).get("seq", 0) < seq:
            pass

    async def post(count):
        """From sending them all at once, until every inbox shows the last."""
        await asyncio.sleep(0.5)
        before, began = cpu_seconds(roots), time.perf_counter()
        sent = await asyncio.gather(*(c.send("Hello", sessionId=space_id) for c in clients[:count]))
        stored, seq = time.perf_counter(), max(each["session"]["seq"] for each in sent)
        await asyncio.gather(*(shown(stream, seq) for stream in streams))
        return time.perf_counter() - began, stored - began, cpu_seconds(roots) - before

    async with AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(each.subscribe(CHANGES)) for each in clients]
        await asyncio.gather(*(stream.next() for stream in streams))
        for name, count in (("One post", 1), (f"{BURST} posts at once", BURST)):
            whole, stored, cpu = zip(*[await post(count) for _ in range(5)], strict=True)
            print(
                f"{name}: stored in {statistics.median(stored):.2f} s, in all {PEOPLE} inboxes in "
                f"{statistics.median(whole):.2f} s (at worst {max(whole):.2f}), "
                f"for {statistics.median(cpu):.2f} s of CPU"
            )


async def measure(folder, database_url, redis):
    keys = await prepare(database_url)
    readers = {"a member with 30,000 sessions": keys[0], "a member with 90": keys[-1]}
    settings = {
        "ANTIPHON_DATABASE_URL": database_url,
        "ANTIPHON_REDIS_URL": redis.url,
        "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY,
        "ANTIPHON_SECRET_KEY": SECRET_KEY,
        "ANTIPHON_RATE_LIMIT": "0",
    }
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        async with serving(http, database_url, ModelSettings()) as inside:
            space_id = await make_space(inside.owner.using(key=keys[0]))
            await jobs_done(inside)
            counts = {
                (key, name): await count_statements(inside, key, query)
                for key, (name, query) in product(readers.values(), queries())
            }
            ((backend,),) = await inside.sql("SELECT pg_backend_pid()")
            postgres = psutil.Process(backend).parent()
        server = await Process(http, folder, settings).start()
        roots = [psutil.Process(server.pid), postgres, psutil.Process(redis.pid)]
        try:
            for reader, key in readers.items():
                print(f"The sidebar of {reader}:")
                await time_sidebars(server.owner.using(key=key), counts, roots)
            clients = [server.owner.using(key=key, transport="ws") for key in keys]
            await time_posts(clients, space_id, roots)
        finally:
            await server.end()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(sys.argv[1] if sys.argv[1:] else scratch)) as url,
        RedisServer() as bus,
    ):
        asyncio.run(measure(Path(scratch), url, bus))
