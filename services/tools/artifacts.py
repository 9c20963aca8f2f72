"""Reading the documents that tools have published."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from sqlalchemy import bindparam, func, select, true

from infra.database import Record, Statement
from models.base import ID
from models.sessions import sessions
from models.tools import Artifact, artifacts
from services.access import ANY_ID, Caller, visible_sessions, within_visible_sessions
from services.context import Context
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^art_\w+$")]
_AFTER_ALL = "art_~"


@dataclass(frozen=True, slots=True)
class Revision:
    row: Artifact
    number: int

    @property
    def id(self) -> str:
        return self.row.id


def _read(record: Record) -> Revision:
    return Revision(Artifact(**record), record["number"])


_earlier = artifacts.alias()
_NUMBER = (
    select(func.count())
    .where(
        _earlier.c.session_id == artifacts.c.session_id,
        _earlier.c.name == artifacts.c.name,
        _earlier.c.id <= artifacts.c.id,
    )
    .scalar_subquery()
    .label("number")
)
_BY_IDS = Statement(
    within_visible_sessions(artifacts).add_columns(_NUMBER).where(artifacts.c.id == ANY_ID), _read
)
_NEWEST = (
    select(artifacts, _NUMBER)
    .where(artifacts.c.session_id == sessions.c.id, artifacts.c.id < bindparam("below", type_=ID))
    .order_by(artifacts.c.id.desc())
    .limit(LIMIT)
    .lateral()
)
_PAGES = Statement(
    visible_sessions()
    .join(_NEWEST, true())
    .where(sessions.c.id == ANY_ID)
    .with_only_columns(_NEWEST)
    .order_by(_NEWEST.c.id.desc()),
    _read,
)


async def artifacts_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Revision]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def artifact_pages(
    ctx: Context, caller: Caller, session_ids: list[str], first: int, after: str | None
) -> dict[str, Page[Revision]]:
    below = _AFTER_ALL if after is None else read_cursor("after", after, _Cursor)
    limit = rows_to_fetch("first", first)
    rows = await ctx.db.all(_PAGES, ids=session_ids, below=below, page_limit=limit, **caller.scope)
    found = ((revision.row.session_id, revision) for revision in rows)
    return forward_pages(session_ids, found, first, after, lambda row: row.id)
