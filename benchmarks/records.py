"""What a page of a million records takes, and what writing one does.

A real server process, with its own Postgres. An argument sets another number of records.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

from infra.database import open_database
from infra.embedded_postgres import embedded_postgres
from models.migrations import migrate
from models.records import ObjectType, Record
from services.records.terms import terms_of
from tests.support.records import change, create_record, create_type, update_record
from tests.support.servers import OWNER_KEY, Process

PAGE = """query($filter: RecordFilterInput, $search: String) {
  records(type: "deal", filter: $filter, search: $search) { nodes { id title values } } }"""


def value_term(key, json):
    return f"' :{key}: =' || left(encode(sha256(('{key}=' || {json})::bytea), 'hex'), 16)"


# Words follow Zipf's law. The older half is Won, and due dates grow with age, as in life.
WORD = "'w' || floor(pow(50000, random())) || 'x'"
ADD_RECORDS = f"""
WITH made AS MATERIALIZED (
    SELECT n, {WORD} || ' ' || {WORD} || ' ' || {WORD} AS name,
        floor(random() * 100000)::int AS amount, (date '2020-01-01' + n * 2000 / $3)::text AS due,
        CASE WHEN n % 50000 = 0 THEN 'Lost' WHEN n < $3 / 2 THEN 'Won' ELSE 'Open' END AS stage
    FROM generate_series(1, $3::int) AS n
)
INSERT INTO records (id, workspace_id, type_id, number, visibility, title, values, terms, version,
    created_at, updated_at)
SELECT 'rec_' || lpad(n::text, 26, '0'), $1, $2::text, n, 'WORKSPACE', name,
    jsonb_build_object('name', name, 'amount', amount, 'stage', stage, 'due', due),
    ' @' || $2 || ' +' || {value_term("name", "to_json(name)")} || ' ' || name
    || {value_term("amount", "amount")} || ' ' || amount
    || {value_term("stage", "to_json(stage)")} || ' ' || lower(stage)
    || {value_term("due", "to_json(due)")} || ' ', 1, now(), now()
FROM made
"""
ADD_MEASURES = """
INSERT INTO record_measures (record_id, attribute, workspace_id, type_id, block, amount, number)
SELECT id, attribute, workspace_id, type_id, number >> 13, amount, number FROM records, LATERAL (
    VALUES ('amount', (values ->> 'amount')::float8),
        ('due', extract(epoch FROM (values ->> 'due')::date)::float8)
) AS measured (attribute, amount)
"""
INDEXES = """
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename IN ('records', 'record_measures') AND indexname NOT LIKE '%pkey'
"""
PAGES = {
    "no filter": "",
    "equal, common": "stage EQUALS open",
    "equal, common but old": "stage EQUALS won",
    "equal, rare": "stage EQUALS lost",
    "equal, none": "name EQUALS nobody",
    "two common, none": "stage EQUALS won AND stage EQUALS open",
    "not set, none": "amount IS_NOT_SET -",
    "range, common": "amount GREATER_THAN 50000",
    "range, common but old": "due LESS_THAN 2022-01-01",
    "range, rare": "amount GREATER_THAN 99998",
    "range, none": "amount LESS_THAN 0",
    "between": "amount GREATER_THAN 500 AND amount LESS_THAN 510",
    "common range, rare value": "amount GREATER_THAN 10 AND stage EQUALS lost",
    "rare range, common value": "amount LESS_THAN 3 AND stage EQUALS won",
    "common range, old value": "amount GREATER_THAN 10 AND stage EQUALS won",
    "old range, common value": "due LESS_THAN 2021-01-01 AND stage IS_SET -",
    "common and common, none": "due LESS_THAN 2022-01-01 AND stage EQUALS open",
    "two ranges, none": "due LESS_THAN 2022-01-01 AND amount LESS_THAN 0",
    "range or value, rare": "amount LESS_THAN 1 OR stage EQUALS lost",
    "contains, none": "name CONTAINS nobody",
}
SEARCHES = ("w1x", "w49000x", "nowhere", "w1", "w49000x w1x", "won w2x", "won open")


async def seed(db, kind, count):
    """The indexes are built afterwards, which is quicker. The planner is left no statistics."""
    async with db.transaction() as tx:
        run = tx.runner.execute
        await run("SET LOCAL idle_in_transaction_session_timeout = 0")
        await run("SET LOCAL session_replication_role = replica")
        await run("SET LOCAL maintenance_work_mem = '256MB'")
        indexes = await tx.runner.fetch(INDEXES)
        await run(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
        await run(ADD_RECORDS, kind.workspace_id, kind.id, count)
        await run(ADD_MEASURES)
        await run("SELECT setval('record_numbers', $1)", count)
        for _, definition in indexes:
            await run(definition)
    await db.runner.execute("VACUUM records, record_measures")
    one = Record(**await db.runner.fetchrow("SELECT * FROM records LIMIT 1"))
    assert one.terms == terms_of(kind, one)


async def timed(name, request, times=5):
    taken = []
    for number in range(times):
        began = time.perf_counter()
        answer = await request(number)
        taken.append((time.perf_counter() - began) * 1000)
    found = f"{len(answer['nodes']):4} found" if "nodes" in answer else ""
    print(f"{name:32}{statistics.median(taken):7.1f} ms {found}", flush=True)


def filter_of(text):
    match = "OR" if " OR " in text else "AND"
    rules = [rule.split() for rule in text.split(f" {match} ")]
    listed = [{"attribute": a, "operator": o, "value": v} for a, o, v in rules]
    return {"match": match, "rules": listed}


async def measure_pages(owner, guest):
    asked = {name: {"filter": filter_of(text) if text else None} for name, text in PAGES.items()}
    asked |= {f"search {typed}": {"search": typed} for typed in SEARCHES}
    for name, variables in asked.items():
        await timed(name, lambda _, variables=variables: owner.query(PAGE, **variables))
    await timed("a guest, range", lambda _: guest.query(PAGE, **asked["range, common"]))


async def measure_writes(owner):
    values = {"name": "A new deal", "amount": 5, "stage": "Open", "due": "2027-01-31"}
    record_id = await create_record(owner, values)

    def batch(number):
        names = range(number * 100, number * 100 + 100)
        rows = [{"type": "deal", "externalId": str(name), "values": values} for name in names]
        return change(owner, "upsertRecords", "__typename", records=rows)

    await timed("create", lambda _: create_record(owner, values), 50)
    await timed("update", lambda number: update_record(owner, record_id, {"amount": number}), 50)
    await timed("upsert 100", batch)


async def measure(folder, database_url, count):
    settings = {"ANTIPHON_DATABASE_URL": database_url, "ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
    async with open_database(database_url, 2) as db, aiohttp.ClientSession() as http:
        await migrate(db)
        server = await Process(http, folder, settings).start()
        try:
            await create_type(server.owner)
            kind = ObjectType(**await db.runner.fetchrow("SELECT * FROM object_types"))
            await seed(db, kind, count)
            await measure_pages(server.owner, await server.owner.guest())
            await measure_writes(server.owner)
        finally:
            await server.end()


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as scratch, embedded_postgres(Path(scratch)) as url:
        asyncio.run(measure(Path(scratch), url, size))
