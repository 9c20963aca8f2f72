"""Finds sessions by a part of their title, and indexes the titles of lists that are searched.

A title takes some 60 entries in the index, and most lists are too short to gain by them.
"""

from typing import Any

from sqlalchemy import Integer, Select, Text, any_, bindparam, func, literal_column, select, update

from infra.database import INDEX_SCANS, Database, Statement, as_record
from infra.jobs import Job, enqueue
from models.base import ID
from models.jobs import IndexTitles
from models.search import session_titles

MOST_UNINDEXED = 300  # of an audience, which a search reads one by one
AT_ONCE = 200

_title, _AUDIENCE = session_titles.c, bindparam("audience", type_=ID)
_lowered, _typed = func.lower(_title.title), func.lower(bindparam("search", type_=Text))
_waiting = select(_title.session_id).where(_title.audience == _AUDIENCE, ~_title.is_indexed)
_IS_BEHIND = Statement(
    _waiting.offset(bindparam("most", type_=Integer)).limit(literal_column("1")), as_record
)
_INDEX_SOME = Statement(
    update(session_titles)
    .where(
        _title.session_id
        == any_(
            func.array(_waiting.limit(AT_ONCE).with_for_update(skip_locked=True).scalar_subquery())
        )
    )
    .values(is_indexed=True)
    .returning(_title.session_id),
    as_record,
)


def with_that_title(audience: Any) -> list[Select[Any]]:
    """Statements whose ids, together, are all of an audience's that hold `search`."""
    ids = select(_title.session_id.label("id")).where(func.strpos(_lowered, _typed) > 0)
    parts = func.name_parts(_title.audience, _lowered)
    return [
        ids.where(_title.is_indexed, parts.bool_op("@>")(func.name_parts(audience, _typed))),
        ids.where(~_title.is_indexed, _title.audience == audience),
    ]


async def keep_indexed(db: Database, audiences: list[str]) -> None:
    async with db.transaction(INDEX_SCANS) as tx:
        for audience in audiences:
            if await tx.first(_IS_BEHIND, audience=audience, most=MOST_UNINDEXED):
                await enqueue(tx, [Job(IndexTitles(audience), once=f"titles:{audience}")])


async def index_titles(db: Database, job: IndexTitles) -> None:
    more = True
    while more:
        async with db.transaction(INDEX_SCANS) as tx:
            more = len(await tx.all(_INDEX_SOME, audience=job.audience)) == AT_ONCE
