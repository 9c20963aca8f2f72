"""Listing and searching the members of a workspace."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Annotated, Any, Literal

import msgspec
from sqlalchemy import Text, and_, bindparam, func, literal_column, select, true, tuple_

from infra.database import BITMAP_SCANS, Statement, as_row
from models.base import ID
from models.people import Member, MemberStatus, Role, members
from services.access import ONE_ID, WORKSPACE, Caller, visible_members
from services.context import Context
from services.errors import check_length
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission

WINDOW = 300  # the members that a search tries in their order, before it turns to the index
PART_LENGTH = 3  # of what `name_parts` cuts a name into

_Cursor: Any = tuple[
    Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")],
    Annotated[str, msgspec.Meta(pattern=r"^mem_\w+$")],
]
_name, _typed = func.lower(members.c.name), bindparam("search", type_=Text)
_has_that_id = (members.c.workspace_id == WORKSPACE) & (members.c.external_id == _typed)
HAS_ITS_PARTS = func.name_parts(members.c.workspace_id, _name).bool_op("@>")(
    func.name_parts(WORKSPACE, func.lower(_typed))
)
_FILTERS = {
    "search": (func.strpos(_name, func.lower(_typed)) > 0) | _has_that_id,
    "custom_role_id": members.c.custom_role_id == bindparam("custom_role_id", type_=ID),
}


@cache
def _listing(
    paged: bool,
    role: Role | None,
    status: MemberStatus | None,
    filters: frozenset[str],
    reach: Literal["all", "window", "parts"],
) -> Statement[Member]:
    """A role and a status are in the text, so that Postgres knows which is the rarer."""
    order = (_name, members.c.id)
    query = visible_members().where(
        members.c.status == status if status else members.c.status != MemberStatus.REMOVED
    )
    if role:
        query = query.where(members.c.role == role)
    if paged:
        last = tuple_(func.lower(bindparam("after_name", type_=Text)), ONE_ID)
        query = query.where(tuple_(*order) > last)
    is_wanted = and_(true(), *(test for name, test in _FILTERS.items() if name in filters))
    if reach == "all":
        return Statement(query.where(is_wanted).order_by(*order).limit(LIMIT), as_row(Member))
    query = query.add_columns(_name.label("key"), is_wanted.label("is_wanted"))
    if reach == "window":
        some = query.order_by(*order).limit(WINDOW).subquery()
    else:  # fenced, so that Postgres starts from the index of parts, and sorts what that finds
        some = query.where(HAS_ITS_PARTS | _has_that_id).offset(literal_column("0")).subquery()
    page = select(some).where(some.c.is_wanted).order_by(some.c.key, some.c.id).limit(LIMIT)
    return Statement(page, as_row(Member))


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
    filters = frozenset(name for name, value in given.items() if value is not None)
    listing = partial(
        _listing, after is not None, filter.get("role"), filter.get("status"), filters
    )
    params = (
        given | caller.scope | {"after_name": after_name, "wanted": after_id, "page_limit": limit}
    )
    has_parts = len(search) >= PART_LENGTH
    rows = await ctx.db.all(listing("window" if has_parts else "all"), **params)
    if has_parts and len(rows) < limit:
        async with ctx.db.transaction(BITMAP_SCANS) as tx:
            rows = await tx.all(listing("parts"), **params)
    return forward_page(rows, first, after, lambda row: (row.name, row.id))
