"""Reading agents and routines: by id, in pages, and as they were at a version."""

from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import Integer, bindparam, select

from infra.database import Queries, Statement, as_row
from models.agents import Config, Definition, DefinitionKind, definitions, versions
from models.base import ID
from services.access import ANY_ID, ONE_ID, Caller, visible_definitions
from services.context import Context
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch

_IdCursor: Any = Annotated[str, msgspec.Meta(pattern=r"^(agt|rtn)_\w+$")]

_BY_IDS = Statement(visible_definitions().where(definitions.c.id == ANY_ID), as_row(Definition))
_CONFIG = Statement(
    select(versions.c.config).where(
        versions.c.definition_id == ONE_ID, versions.c.number == bindparam("number", type_=Integer)
    ),
    lambda record: Config.model_validate(record["config"]),
)


async def definitions_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Definition]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


@cache
def _listing(kind: DefinitionKind, paged: bool) -> Statement[Definition]:
    query = visible_definitions().where(definitions.c.kind == kind)
    if paged:
        query = query.where(definitions.c.id < bindparam("after", type_=ID))
    return Statement(query.order_by(definitions.c.id.desc()).limit(LIMIT), as_row(Definition))


async def list_definitions(
    ctx: Context, caller: Caller, kind: DefinitionKind, first: int, after: str | None
) -> Page[Definition]:
    rows = await ctx.db.all(
        _listing(kind, after is not None),
        page_limit=rows_to_fetch("first", first),
        after=None if after is None else read_cursor("after", after, _IdCursor),
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda row: row.id)


async def config_at(db: Queries, definition_id: str, number: int | None) -> Config:
    """For the server itself: the version that a session or a run keeps."""
    (config,) = await db.all(_CONFIG, wanted=definition_id, number=number)
    return config
