"""What a search of a million messages takes, and what indexing adds to writing them.

A real server process, with its own Postgres. Words follow Zipf's law, twelve to a message.
"""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.activity import time_query
from benchmarks.usage import in_postgres
from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from models.migrations import migrate
from models.people import Role
from services import keys, people
from services.search import indexing
from tests.support.servers import OWNER_KEY, Process

MESSAGES, SESSIONS, WORDS = 1_000_000, 10_000, 50_000
HIT = "message { id } session { title } snippet { parts { text isMatch } }"
# Of every thousand sessions, the first is Few's and the next fifty are Some's.
COPY_SESSION = f"""
WITH made AS (
    INSERT INTO sessions SELECT copy.* FROM sessions, generate_series(0, {SESSIONS} - 1) AS n,
    json_populate_record(sessions, json_build_object(
        'id', 'ses_' || n, 'next_position', {MESSAGES // SESSIONS},
        'owner_id', CASE WHEN n % 1000 = 0 THEN $1 WHEN n % 1000 <= 50 THEN $2 ELSE owner_id END
    )) AS copy RETURNING *
)
INSERT INTO participants (session_id, member_id, workspace_id, kind, last_activity_at)
SELECT id, owner_id, workspace_id, kind, last_activity_at FROM made
"""
WORD = f"'w' || floor(pow({WORDS}, random())) || 'x'"
TEXT = " || ' ' || ".join([WORD] * 12)
ADD_MESSAGES = f"""
INSERT INTO messages (id, workspace_id, session_id, position, seq, role, is_post, mention_ids,
    parts, has_calls, browser_tools, context, created_at)
SELECT 'msg_' || lpad(n::text, 26, '0'), $1, 'ses_' || n / {MESSAGES // SESSIONS} % {SESSIONS}, n,
    0, 'USER', false, '[]', ('[{{"type":"text","text":"' || {TEXT} || '"}}]')::json, false, '[]',
    '{{}}', now() - ({MESSAGES} - n) * interval '10 seconds'
FROM generate_series($2::int, $3::int) AS n
"""
ADD_WORDS = """
INSERT INTO message_words
SELECT id, workspace_id, session_id, created_at, ' ' || (parts -> 0 ->> 'text') || ' ' FROM messages
"""
INDEXES = """
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename IN ('messages', 'message_words') AND indexname NOT LIKE '%pkey'
"""
SEARCHES = {
    "in half of them": "w1x",
    "in 1%": "w110x",
    "in 0.1%": "w1100x",
    "in 20": "w49000x",
    "in none": "nowhere",
    "a prefix of most": "w1",
    "three common words": "w1x w2x w3x",
    "common and rare": "w49000x w1x",
    "a phrase of common words": '"w1x w2x w3x"',
}


async def seed(db, workspace_id, member_ids):
    """The words are written in SQL, and the indexes built afterwards, to be done in a minute."""
    async with db.transaction() as tx:
        run = tx.runner.execute
        await run("SET LOCAL idle_in_transaction_session_timeout = 0")
        await run(COPY_SESSION, *member_ids)
        await run("SET LOCAL session_replication_role = replica")
        await run("SET LOCAL maintenance_work_mem = '256MB'")
        indexes = await tx.runner.fetch(INDEXES)
        await run(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        await run(ADD_MESSAGES, workspace_id, 0, MESSAGES - 1)
        await run(ADD_WORDS)
        for _, definition in indexes:
            await run(definition)
    await db.runner.execute("VACUUM ANALYZE")


async def costs_of_writing(db, workspace_id):
    for start, verb in ((2 * MESSAGES, "DISABLE"), (3 * MESSAGES, "ENABLE")):
        await db.runner.execute(f"ALTER TABLE messages {verb} TRIGGER queue_new_messages")
        rows = [(workspace_id, n, n) for n in range(start, start + 300)]
        await in_postgres(db, f"storing a message, trigger {verb.lower()}d", ADD_MESSAGES, rows)
        rows = [(workspace_id, n, n + 9999) for n in range(start + 300, start + 30_000, 10_000)]
        await in_postgres(db, f"storing 10,000, trigger {verb.lower()}d", ADD_MESSAGES, rows)
    began = time.perf_counter()
    await indexing.catch_up(db)
    print(f"Indexing: {(time.perf_counter() - began) / 30_300 * 1e6:.0f} µs a message")


async def searches(clients):
    print(f"{'ms, for a member with':28}", *(f"{name:>6}" for name in clients))
    for name, typed in SEARCHES.items():
        query = f"{{ searchMessages(query: {json.dumps(typed)}) {{ nodes {{ {HIT} }} }} }}"
        times = [[await time_query(each, query) for _ in range(5)] for each in clients.values()]
        print(f"{name:28}", *(f"{statistics.median(each):6.0f}" for each in times))


async def measure(folder, database_url):
    settings = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
    async with open_database(database_url, 2) as db, aiohttp.ClientSession() as http:
        await migrate(db)
        server = await Process(http, folder, settings).start()
        try:
            workspace_id, clients, ids = (await keys.first_owner(db)).workspace_id, {}, []
            for share in ("0.1%", "5%"):
                ids.append((await people.add_member(db, workspace_id, share, Role.MEMBER)).id)
                _, secret = await keys.issue_key(db, workspace_id, ids[-1], share)
                clients[share] = server.owner.using(key=secret)
            await server.owner.create_session()
            await seed(db, workspace_id, ids)
            await searches(clients | {"95%": server.owner})
        finally:
            await server.end()
        await costs_of_writing(db, workspace_id)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(measure(Path(scratch), url))
