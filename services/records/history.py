"""Reads who changed what in records, newest first."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import Text, bindparam, func, select, true, tuple_

from infra.database import INDEX_SCANS, Statement, as_row
from models.base import ID
from models.people import members
from models.records import RecordChange, record_changes
from services.access import IDS, Caller, visible_members
from services.context import Context
from services.errors import invalid
from services.paging import LIMIT, Page, forward_pages, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.records.access import visible_changes

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^rch_\w+$")]
_change = record_changes.c
_BEFORE = bindparam("before", type_=ID)


def _newest_by(name: str) -> Statement[RecordChange]:
    wanted = func.unnest(IDS).table_valued("id").render_derived()
    newest = (
        visible_changes()
        # Not `=`, with which the planner may walk everyone's changes by id.
        .where(_change[name] >= wanted.c.id)
        .where(tuple_(_change[name], _change.id) < tuple_(wanted.c.id, _BEFORE))
        .order_by(_change[name].desc(), _change.id.desc())
        .limit(LIMIT)
        .lateral()
    )
    rows = select(newest).select_from(wanted.join(newest, true()))
    return Statement(rows.order_by(newest.c.id.desc()), as_row(RecordChange))


_NEWEST = {name: _newest_by(name) for name in ("record_id", "member_id")}
_same_name = func.lower(members.c.name) == func.lower(bindparam("name", type_=Text))
_CALLED = Statement(visible_members().where(_same_name).limit(10), lambda row: str(row["id"]))


async def history_pages(
    ctx: Context,
    caller: Caller,
    ids: list[str],
    first: int,
    after: str | None,
    by: str = "record_id",
) -> dict[str, Page[RecordChange]]:
    caller.require(Permission.RECORD_HISTORY)
    before = "rch_~" if after is None else read_cursor("after", after, _Cursor)
    given = {"ids": ids, "before": before, "page_limit": rows_to_fetch("first", first)}
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        rows = await tx.all(_NEWEST[by], **given, **caller.scope)
    found = ((getattr(row, by), row) for row in rows)
    return forward_pages(ids, found, first, after, lambda row: row.id)


async def history_of(
    ctx: Context,
    caller: Caller,
    record_id: str | None,
    member_id: str | None,
    first: int,
    after: str | None,
) -> Page[RecordChange]:
    if (record_id is None) == (member_id is None):
        raise invalid("recordId", "or `memberId` must be given, and not both")
    by, key = ("record_id", record_id) if member_id is None else ("member_id", member_id)
    return (await history_pages(ctx, caller, [str(key)], first, after, by))[str(key)]


async def member_called(ctx: Context, caller: Caller, name: str) -> str:
    """The id of a member, from that, from their whole name, or from `me`."""
    if name.startswith("mem_"):
        return name
    if name.lower() == "me":
        return caller.person().id
    found = await ctx.db.all(_CALLED, name=name.strip(), **caller.scope)
    if len(found) != 1:
        problem = (
            f"is the name of several: {', '.join(found)}" if found else "is nobody's full name"
        )
        raise invalid("member", problem)
    return found[0]
