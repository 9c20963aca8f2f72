"""Listing and searching the members of a workspace."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import Text, bindparam, func, select, tuple_

from infra.database import BITMAP_SCANS, Statement, as_row
from models.base import ID
from models.people import Member, MemberStatus, Role, members
from services.access import ANY_ID, ONE_ID, WORKSPACE, Caller, visible_members
from services.context import Context
from services.errors import check_length
from services.narrowing import few_matches, matching
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission

PART_LENGTH = 3  # of what `name_parts` cuts a name into

_Cursor: Any = tuple[
    Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")],
    Annotated[str, msgspec.Meta(pattern=r"^mem_\w+$")],
]
_name, _typed = func.lower(members.c.name), bindparam("search", type_=Text)
_has_that_id = (members.c.workspace_id == WORKSPACE) & (members.c.external_id == _typed)
_has_its_parts = func.name_parts(members.c.workspace_id, _name).bool_op("@>")(
    func.name_parts(WORKSPACE, func.lower(_typed))
)
_CANDIDATES = matching(select(members.c.id).where(_has_its_parts | _has_that_id))
_FILTERS = {
    "search": (func.strpos(_name, func.lower(_typed)) > 0) | _has_that_id,
    "custom_role_id": members.c.custom_role_id == bindparam("custom_role_id", type_=ID),
    "ids": members.c.id == ANY_ID,
}


@cache
def _listing(
    paged: bool, role: Role | None, status: MemberStatus | None, filters: frozenset[str]
) -> Statement[Member]:
    """A role and a status are in the text, so that Postgres knows which is the rarer."""
    query = visible_members().where(
        members.c.status == status if status else members.c.status != MemberStatus.REMOVED,
        *(condition for name, condition in _FILTERS.items() if name in filters),
    )
    if role:
        query = query.where(members.c.role == role)
    if paged:
        last = tuple_(func.lower(bindparam("after_name", type_=Text)), ONE_ID)
        query = query.where(tuple_(_name, members.c.id) > last)
    return Statement(query.order_by(_name, members.c.id).limit(LIMIT), as_row(Member))


async def list_members(
    ctx: Context, caller: Caller, filter: Mapping[str, Any], first: int, after: str | None
) -> Page[Member]:
    """`filter` may have `search`, `role`, `custom_role_id` and `status`."""
    caller.require(Permission.READ_MEMBERS)
    search = (filter.get("search") or "").strip()
    check_length("filter.search", search or None, 256)
    after_name, after_id = (None, None) if after is None else read_cursor("after", after, _Cursor)
    limit = rows_to_fetch("first", first)
    given = {"search": search or None, "custom_role_id": filter.get("custom_role_id")}
    if len(search) >= PART_LENGTH:
        given["ids"] = await few_matches(ctx.db, BITMAP_SCANS, _CANDIDATES, **given, **caller.scope)
    filters = frozenset(name for name, value in given.items() if value is not None)
    rows = await ctx.db.all(
        _listing(after is not None, filter.get("role"), filter.get("status"), filters),
        after_name=after_name,
        wanted=after_id,
        page_limit=limit,
        **given,
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda row: (row.name, row.id))
