"""Lists the versions of definitions."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import Integer, bindparam, select, true

from infra.database import Statement, as_row
from models.agents import Version, definitions, versions
from services.access import ANY_ID, Caller, visible_definitions
from services.context import Context
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission

_VersionCursor: Any = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
_NEWEST_VERSIONS = (
    select(versions)
    .where(
        versions.c.definition_id == definitions.c.id,
        versions.c.number < bindparam("below", type_=Integer),
    )
    .order_by(versions.c.number.desc())
    .limit(LIMIT)
    .lateral()
)
_VERSIONS = Statement(
    visible_definitions()
    .join(_NEWEST_VERSIONS, true())
    .where(definitions.c.id == ANY_ID)
    .with_only_columns(_NEWEST_VERSIONS)
    .order_by(_NEWEST_VERSIONS.c.number.desc()),
    as_row(Version),
)


async def version_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[Version]]:
    caller.require(Permission.READ_DEFINITIONS)
    below = 2**31 - 1 if after is None else read_cursor("after", after, _VersionCursor)
    limit = rows_to_fetch("first", first)
    found: dict[str, list[Version]] = {definition_id: [] for definition_id in ids}
    for row in await ctx.db.all(_VERSIONS, ids=ids, below=below, page_limit=limit, **caller.scope):
        found[row.definition_id].append(row)
    return {
        key: forward_page(rows, first, after, lambda row: row.number) for key, rows in found.items()
    }
