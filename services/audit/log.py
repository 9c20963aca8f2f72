"""Reads the audit log."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import bindparam, select

from infra.database import Statement, as_row
from models.audit import AuditEntry, audit_log
from models.base import ID
from services.access import ANY_ID, WORKSPACE, Caller
from services.audit.ordering import newest_in_workspace
from services.context import Context
from services.paging import Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^aud_\w+$")]
_BY_IDS = Statement(
    select(audit_log).where(audit_log.c.workspace_id == WORKSPACE, audit_log.c.id == ANY_ID),
    as_row(AuditEntry),
)


async def entries_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[AuditEntry]:
    if not caller.may(Permission.AUDIT):
        return []
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def list_entries(
    ctx: Context, caller: Caller, filters: Mapping[str, str | None], first: int, after: str | None
) -> Page[AuditEntry]:
    """Newest first. `filters` has values for columns, or None for any."""
    caller.require(Permission.AUDIT)
    wanted = {name: value for name, value in filters.items() if value is not None}
    rows = await ctx.db.all(
        _listing(frozenset(wanted), after is not None),
        after_id=None if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", first),
        **wanted,
        **caller.scope,
    )
    return forward_page(rows, first, after, lambda entry: entry.id)


@cache
def _listing(columns: frozenset[str], paged: bool) -> Statement[AuditEntry]:
    query = select(audit_log)
    for name in sorted(columns):
        query = query.where(audit_log.c[name] == bindparam(name))
    if paged:
        query = query.where(audit_log.c.id < bindparam("after_id", type_=ID))
    return Statement(newest_in_workspace(audit_log, query), as_row(AuditEntry))
