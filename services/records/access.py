"""The statements that every read of types and records starts from. They take `caller.scope`."""

from typing import Any

from sqlalchemy import Boolean, ColumnElement, Select, Table, bindparam, select

from infra.database import INDEX_SCANS, Queries, Statement, as_row
from models.agents import Visibility
from models.records import ObjectType, Record, object_types, record_changes, records
from services.access import ANY_ID, KEEPER, WORKSPACE, Caller
from services.context import Context
from services.errors import not_found

_READS_RECORDS = bindparam("reads_records", type_=Boolean)
RECORD_COLUMNS = [each for each in records.c if each.key != "terms"]


def _in_sight(table: Table) -> ColumnElement[bool]:
    """`IS TRUE` keeps the planner off the workspace's index, which would read all its records."""
    in_the_open = _READS_RECORDS & (table.c.visibility == Visibility.WORKSPACE)
    ours = table.c.workspace_id == WORKSPACE
    return (ours & (in_the_open | (table.c.owner_id == KEEPER))).is_(True)


def visible_records() -> Select[Any]:
    """One's own, and with `records:read` the workspace's. Not even admins see a private one.

    It uses no index by itself: narrow it by id.
    """
    return select(*RECORD_COLUMNS).where(_in_sight(records))


def visible_changes() -> Select[Any]:
    return select(record_changes).where(_in_sight(record_changes))


def visible_types() -> Select[Any]:
    """Guests see them too, since their own records have them."""
    return select(object_types).where(object_types.c.workspace_id == WORKSPACE)


RECORDS_BY_ID = Statement(visible_records().where(records.c.id == ANY_ID), as_row(Record))
_TYPES = Statement(visible_types().where(object_types.c.id == ANY_ID), as_row(ObjectType))
_IS_PRIVATE = Statement(
    visible_changes()
    .where(record_changes.c.id == ANY_ID)
    .with_only_columns(record_changes.c.id, record_changes.c.visibility),
    lambda record: (record["id"], record["visibility"] == Visibility.PRIVATE),
)


async def privacy_of_changes(tx: Queries, caller: Caller, ids: list[str]) -> dict[str, bool]:
    """Those whose records the caller can see now, each with whether that is private."""
    return dict(await tx.all(_IS_PRIVATE, ids=ids, **caller.scope))


async def records_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Record]:
    """Those that the caller can see, in no order."""
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        return await tx.all(RECORDS_BY_ID, ids=ids, **caller.scope)


async def get_record(ctx: Context, caller: Caller, record_id: str) -> Record:
    if not (found := await records_by_id(ctx, caller, [record_id])):
        raise not_found("record")
    return found[0]


async def types_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[ObjectType]:
    return await ctx.db.all(_TYPES, ids=ids, **caller.scope)
