"""Grows the world's workspace in bulk, mostly by copying one of its rows in each table."""

import asyncio
from contextlib import asynccontextmanager

from pydantic import RootModel
from sqlmodel import SQLModel

from benchmarks import records, search
from benchmarks.teams import copy, id_sql
from models.agents import DefinitionKind
from services.activity.samples import add_sample_definition, add_sample_runs
from services.keys import member_by_id
from services.usage.totals import fold

LARGE = ("messages", "message_words", "sessions", "participants", "records", "record_measures")
INDEXES = """
SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
WHERE indrelid = ANY($1::text[]::regclass[]) AND NOT indisunique"""
ADDED = "LIKE '%\\_0000000000%'"  # of an id
SUMMARIZE = """
WITH grown AS (
    UPDATE sessions SET next_position = next_position + $2, folded_until = next_position + $2 - 10
    WHERE id = $1 RETURNING *
)
INSERT INTO summaries (session_id, until_position, workspace_id, text, model, pending,
    definition_ids, created_at)
SELECT id, folded_until, workspace_id, 'Much was said.', 'sample:small', '[]', '[]', now()
FROM grown"""


async def grow(db, ids, size):
    """Adds `size` messages and runs, and the rest in proportion. `ids` has a plain `chat`."""
    holder = await member_by_id(db, ids["holder"])
    made = {
        kind: [
            await add_sample_definition(db, holder, kind, f"{kind} {n}", "")
            for n in range(30 + size // 10_000)
        ]
        for kind in DefinitionKind
    }
    agents, routines = made[DefinitionKind.AGENT], made[DefinitionKind.ROUTINE]
    named = [ids[name] for name in ("routine", "open_routine", "agent")]

    async def add_runs():
        await db.runner.execute("ALTER TABLE runs DISABLE TRIGGER deliver_on_insert")
        async with _without_indexes(db.runner, "runs", "run_facts"):
            await add_sample_runs(db, [*named, *routines], size)
        await db.runner.execute("ALTER TABLE runs ENABLE TRIGGER deliver_on_insert")

    await asyncio.gather(add_runs(), _add_copies(db, ids, [ids["agent"], *agents], size))
    await db.runner.execute("VACUUM ANALYZE")


@asynccontextmanager
async def _without_indexes(connection, *tables):
    """Building them afterwards is quicker."""
    indexes = await connection.fetch(INDEXES, tables)
    await connection.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    yield
    for _, definition in indexes:
        await connection.execute(definition)


async def _add_copies(db, ids, agents, size):
    connection = await db.connect()
    await connection.execute("SET session_replication_role = replica")  # no triggers or key checks
    copier = _Copier(connection, ids, size)
    async with _without_indexes(connection, *LARGE):
        await _add_people(copier)
        await connection.execute("ALTER TABLE sessions ENABLE ALWAYS TRIGGER copy_title")
        await _add_sessions(copier, agents)
        await connection.execute("ALTER TABLE sessions ENABLE TRIGGER copy_title")
        await _add_messages(copier)
        await _add_knowledge(copier)
    await connection.execute("RESET session_replication_role")  # a trigger counts usage
    await copier.add(
        "usage",
        copier.of_chat,
        size // 5,
        id=id_sql("use", "n"),
        session_id=copier.session("n / 2"),
        member_id=copier.member("n / 2"),
        definition_id=_one_of(agents),
        created_at=_age(size // 5),
    )
    await connection.close()
    await fold(db)
    await db.runner.execute("TRUNCATE usage_pending")  # in life it never grows this large


class _Copier:
    """The methods that are not `add` write SQL, in which `n` numbers the copies."""

    def __init__(self, connection, ids, size):
        self.connection, self.ids, self.size = connection, ids, size
        self.members, self.sessions = size // 100, size // 10
        self.of_chat = f"session_id = '{ids['chat']}'"

    async def add(self, table, where, count, /, **columns):
        row = await self.connection.fetchval(
            f"SELECT to_json(t)::text FROM {table} t WHERE {where}"
        )
        source = f"generate_series(0::bigint, {count - 1}) n"
        row = RootModel.model_validate_json(row)
        await copy(self.connection, SQLModel.metadata.tables[table], row, source, **columns)

    async def add_like(self, table, name, count, /, **columns):
        """Copies of the world's thing of that name."""
        id = self.ids[name]
        new_id = id_sql(id.partition("_")[0], "n")
        await self.add(table, f"id = '{id}'", count, id=new_id, **columns)

    def named(self, name, when, otherwise):
        return f"CASE WHEN {when} THEN '{self.ids[name]}' ELSE {otherwise} END"

    def member(self, number="n"):
        """The holder, three times in twenty."""
        other = id_sql("mem", f"({number}) * 7 % {self.members}")
        return self.named("holder", f"({number}) % 20 < 3", other)

    def session(self, number="n"):
        return id_sql("ses", f"({number}) % {self.sessions}")


def _one_of(ids):
    return f"('{{{','.join(ids)}}}'::text[])[1 + n / 7 % {len(ids)}]"


def _age(count, days=180):
    return f"now() - ({count} - n) * interval '{days} days' / {count}"


async def _add_people(c):
    each, ids = id_sql("mem", "n"), c.ids
    await c.add_like("members", "partner", c.members, name="'Person ' || n")
    await c.add_like(
        "credentials", "api_key", c.members, member_id=each, hash="sha256(int8send(n))"
    )
    await c.add_like("budgets", "budget", c.members // 2, holder=each)
    await c.add_like(
        "linked_accounts", "linked_account", c.members, member_id=each, external_id="n"
    )
    await c.add_like("variables", "variable", c.members, member_id=each, holder_id=each)
    await c.add_like("logins", "login", c.members, member_id=each, holder_id=each)
    await c.add("shares", f"definition_id = '{ids['agent']}'", c.members // 10, member_id=each)
    await c.add_like(
        "notifications",
        "notification",
        c.sessions,
        member_id=c.member(),
        dedupe_key="n",
        session_id=c.session(),
        read_at="CASE WHEN n % 11 > 0 THEN now() END",
        **dict.fromkeys(("created_at", "changed_at"), _age(c.sessions, 20)),
    )
    await c.add_like(
        "audit_log",
        "audit_entry",
        c.sessions,
        actor_id=c.member(),
        target_id=c.named("budget", "n % 97 = 0", each),
        created_at=_age(c.sessions),
    )
    await c.add_like("deliveries", "delivery", c.sessions)


async def _add_sessions(c, agents):
    """One in 11 is unread, and one in 23 is shared with the holder. A third of those are spaces."""
    count, when, shared = c.sessions, _age(c.sessions), "n % 23 = 0 AND n % 20 >= 3"
    turn, answer = id_sql("trn", "n"), id_sql("msg", "n * 10 + 9")
    await c.add_like(
        "sessions",
        "chat",
        count,
        owner_id=c.member(),
        definition_id=_one_of(agents),
        version="1",
        title="'Notes on topic ' || n % 997",
        subject_id=c.named("record", "n % 201 = 0", "NULL"),
        invited_count=f"({shared})::int",
        is_space=f"{shared} AND n % 3 = 0",
        last_turn_id=turn,
        next_position="10",
        created_at=when,
        last_activity_at=when,
    )
    part = {"last_activity_at": when, "changed_at": when, "unread_until": "10"}
    part |= {"session_id": c.session(), "read_position": "10 - (n % 11 = 0)::int"}
    await c.add("participants", c.of_chat, count, member_id=c.member(), **part)
    await c.connection.execute(
        f"""INSERT INTO participants SELECT invited.* FROM sessions s
        JOIN participants p ON p.session_id = s.id, json_populate_record(p, json_build_object(
            'member_id', $1::text, 'role', 'ASK', 'invited_at', s.created_at)) invited
        WHERE s.invited_count > 0 AND s.id {ADDED}""",
        c.ids["holder"],
    )
    await c.connection.execute(
        f"""UPDATE participants SET in_space = true FROM sessions
        WHERE id = session_id AND is_space AND id {ADDED}"""
    )
    of = {"session_id": c.session()}
    await c.add("turns", c.of_chat, count, id=turn, acts_for_id=c.member(), **of)
    await c.add("events", c.of_chat, count, subject_id=turn, **of)
    await c.add("step_inputs", c.of_chat, count, message_id=answer, **of)
    ended = {"state": "'SUCCEEDED'", "ended_at": "now()", "turn_id": turn, "message_id": answer}
    await c.add_like("tool_calls", "call", count, **of, **ended)
    of = {"session_id": c.session("n * 10")}
    read = dict.fromkeys(("settled_at", "read_at"), "now()")
    await c.add_like("waits", "approval", count // 10, state="'EXPIRED'", **read, **of)
    await c.add_like("artifacts", "artifact", count // 10, **of)
    await c.add_like("files", "file", count // 10, uploader_id=c.member("n * 10"))
    file = {"id": id_sql("lnk", "n"), "file_id": id_sql(c.ids["file"].partition("_")[0], "n")}
    await c.add("file_links", f"file_id = '{c.ids['file']}'", count // 10, **file, **of)


async def _add_messages(c):
    """Ten to a session. One in 500 more goes to the long session, behind a summary."""
    long, more = c.ids["long_session"], c.size // 500 + 20
    start = await c.connection.fetchval("SELECT next_position FROM sessions WHERE id = $1", long)
    added = f"n < {c.size}"
    author = c.named("holder", f"NOT {added}", c.member("n / 10"))
    await c.add(
        "messages",
        f"{c.of_chat} AND role = 'ASSISTANT'",
        c.size + more,
        id=id_sql("msg", "n"),
        session_id=c.named("long_session", f"NOT {added}", c.session("n / 10")),
        turn_id=f"CASE WHEN {added} THEN {id_sql('trn', 'n / 10')} END",
        position=f"CASE WHEN {added} THEN n % 10 ELSE n - {c.size} + {start} END",
        role="CASE WHEN n % 2 = 0 THEN 'USER' ELSE 'ASSISTANT' END",
        author_id=f"CASE WHEN n % 2 = 0 THEN {author} END",
        parts=f"""('[{{"type":"text","text":"' || {search.TEXT} || '"}}]')::json""",
        created_at=_age(c.size + more),
    )
    await c.connection.execute(f"{search.ADD_WORDS} WHERE id {ADDED}")
    await c.connection.execute(SUMMARIZE, long, more)


async def _add_knowledge(c):
    count, run = c.size // 100, c.connection.execute
    await run(records.ADD_RECORDS, c.ids["workspace"], c.ids["object_type"], c.size // 10)
    await run(f"{records.ADD_MEASURES} WHERE id {ADDED}")
    await run("SELECT setval('record_numbers', $1)", c.size)
    record = c.named("record", "n % 10 = 0", id_sql("rec", "1 + n"))
    words = f"' ' || {search.TEXT} || ' '"
    await c.add_like("record_comments", "comment", count, record_id=record, author_id=c.member())
    of_record = f"record_id = '{c.ids['open_record']}'"
    change = {"id": id_sql("chg", "n"), "record_id": record, "member_id": c.member()}
    await c.add("record_changes", of_record, c.size // 10, **change)
    await c.add_like("documents", "open_document", count // 2, owner_id=c.member(), words=words)
    page = {"subject_id": id_sql("rec", "1 + n"), "record_id": id_sql("rec", "1 + n")}
    await c.add("memory_pages", of_record, count, words=words, **page)
    skills, skill = 30 + c.size // 10_000, c.ids["skill"]
    await c.add_like("skills", "skill", skills, name="'skill-' || n")
    each = id_sql(skill.partition("_")[0], "n")
    await c.add("skill_versions", f"skill_id = '{skill}'", skills, skill_id=each)
