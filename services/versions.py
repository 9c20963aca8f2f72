"""Lists numbered versions, newest first: those of definitions, and those of skills."""

from typing import Annotated, Any, Generic, TypeVar

import msgspec
from sqlalchemy import Column, Integer, Select, bindparam, select, true

from infra.database import Statement, as_row
from models.agents import Version, versions
from models.skills import SkillVersion
from services.access import ANY_ID, Caller, visible_definitions
from services.context import Context
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.permissions import Permission

V = TypeVar("V", Version, SkillVersion)

_ABOVE_ALL = 2**31 - 1
_Cursor: Any = Annotated[int, msgspec.Meta(ge=1, le=_ABOVE_ALL)]


class Versions(Generic[V]):
    """The rows whose `parent` column names one of the `visible` rows."""

    def __init__(self, kind: type[V], parent: Column[Any], visible: Select[Any]) -> None:
        table, parent_id = parent.table, visible.selected_columns.id
        newest = (
            select(table)
            .where(parent == parent_id, table.c.number < bindparam("below", type_=Integer))
            .order_by(table.c.number.desc())
            .limit(LIMIT)
            .lateral()
        )
        query = visible.join(newest, true()).where(parent_id == ANY_ID).with_only_columns(newest)
        self._newest: Statement[V] = Statement(query.order_by(newest.c.number.desc()), as_row(kind))
        self._parent = parent.key

    async def latest(self, ctx: Context, caller: Caller, ids: list[str]) -> list[V]:
        return await self._read(ctx, caller, ids, _ABOVE_ALL, 1)

    async def pages(
        self, ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
    ) -> dict[str, Page[V]]:
        below = _ABOVE_ALL if after is None else read_cursor("after", after, _Cursor)
        rows = await self._read(ctx, caller, ids, below, rows_to_fetch("first", first))
        found = ((getattr(row, self._parent), row) for row in rows)
        return forward_pages(ids, found, first, after, lambda row: row.number)

    async def _read(
        self, ctx: Context, caller: Caller, ids: list[str], below: int, most: int
    ) -> list[V]:
        return await ctx.db.all(self._newest, ids=ids, below=below, page_limit=most, **caller.scope)


_OF_DEFINITIONS = Versions(Version, versions.c.definition_id, visible_definitions())


async def version_pages(
    ctx: Context, caller: Caller, ids: list[str], first: int, after: str | None
) -> dict[str, Page[Version]]:
    caller.require(Permission.READ_DEFINITIONS)
    return await _OF_DEFINITIONS.pages(ctx, caller, ids, first, after)
