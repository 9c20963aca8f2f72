"""Reads the words of new and changed messages, in the background so that no turn pays for it."""

import asyncio
from functools import partial

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Text,
    any_,
    bindparam,
    cast,
    delete,
    func,
    insert,
    literal_column,
    select,
)

from infra.database import INDEX_SCANS, PATIENTLY, Database, Queries, Statement, as_record
from infra.words import words_of
from models.messages import messages, start_of_text
from models.search import message_words, unindexed
from models.sessions import sessions
from services.access import ANY_ID, IDS
from services.context import Context

INDEX_SECONDS = 1
MESSAGES_AT_ONCE = 500
BYTES_AT_ONCE = 500_000
MAX_INDEXED_CHARACTERS = 2_000_000
_LOCK = 0x616E7469_00000021

_ANY = Statement(select(unindexed).order_by(unindexed.c.number.desc()).limit(1), as_record)
_TAKE_TURNS = Statement(select(func.pg_advisory_xact_lock(literal_column(str(_LOCK)))), as_record)
_size = select(func.octet_length(cast(messages.c.parts, Text))).where(
    messages.c.id == unindexed.c.message_id
)
# Newest first, so that what is said now does not wait behind an import or an upgrade.
_WAITING = Statement(
    select(unindexed, _size.scalar_subquery().label("size"))
    .order_by(unindexed.c.number.desc())
    .limit(MESSAGES_AT_ONCE),
    as_record,
)
_TEXTS = Statement(
    select(messages.c.id, start_of_text(literal_column(str(MAX_INDEXED_CHARACTERS)))).where(
        messages.c.id == ANY_ID, messages.c.removed_at.is_(None)
    ),
    as_record,
)
_taken = unindexed.c.number == any_(bindparam("numbers", type_=ARRAY(BigInteger)))
_FORGET = Statement(
    delete(message_words)
    .where(message_words.c.message_id == ANY_ID)
    .add_cte(delete(unindexed).where(_taken).cte()),
    as_record,
)
_given = (
    func.unnest(IDS, bindparam("texts", type_=ARRAY(Text)))
    .table_valued("id", "words")
    .render_derived()
)
_STORE = Statement(
    insert(message_words).from_select(
        message_words.c.keys(),
        select(*messages.c["id", "workspace_id", "session_id", "created_at"], _given.c.words)
        .where(messages.c.id == _given.c.id, sessions.c.id == messages.c.session_id)
        .where(_given.c.words != "")
        .with_for_update(of=sessions, read=True, key_share=True),  # it may be being purged
    ),
    as_record,
)


def start(ctx: Context) -> None:
    ctx.tasks.every(INDEX_SECONDS, partial(catch_up, ctx.db))


async def catch_up(db: Database) -> None:
    """Processes take turns, so that older words never overwrite newer ones."""
    more = await db.first(_ANY) is not None
    while more:
        async with db.transaction(f"{INDEX_SCANS}; {PATIENTLY}") as tx:
            await tx.all(_TAKE_TURNS)
            more = await _index_some(tx)


async def _index_some(tx: Queries) -> bool:
    """Whether more are waiting."""
    waiting, size = await tx.all(_WAITING), 0
    taken = []
    for row in waiting:
        taken.append(row)
        if (size := size + (row["size"] or 0)) > BYTES_AT_ONCE:
            break
    ids = [row["message_id"] for row in taken]
    found = await tx.all(_TEXTS, ids=ids)
    words = await asyncio.to_thread(words_of, [row["text"] for row in found])
    await tx.all(_FORGET, ids=ids, numbers=[row["number"] for row in taken])
    await tx.all(_STORE, ids=[row["id"] for row in found], texts=words)
    return len(taken) < len(waiting) or len(waiting) == MESSAGES_AT_ONCE
