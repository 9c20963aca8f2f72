"""Finding and listing runs."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import ColumnElement, Select, Text, bindparam, tuple_

from infra.database import INDEX_SCANS, Record, Statement, as_row
from models.base import ID, INSTANT
from models.runs import Run, RunStatus, runs
from services.access import (
    ANY_ID,
    WORKSPACE,
    Caller,
    withheld_from_caller,
    within_visible_definitions,
)
from services.context import Context
from services.errors import invalid
from services.paging import LIMIT, Page, forward_page, not_a_cursor, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.records.access import privacy_of_changes
from services.records.watching import TYPE_FOR
from services.runs.launching import fit_launches


class WithheldRun(Run):
    """Someone else's run, without its input, output and error."""


_WITHHELD = withheld_from_caller().label("withheld")
_read_whole, _read_withheld = as_row(Run), as_row(WithheldRun)


def _read(record: Record) -> Run:
    if record["withheld"]:
        return _read_withheld({**record, "input": None, "output": None, "error": None})
    return _read_whole(record)


_Cursor: Any = tuple[
    Annotated[datetime, msgspec.Meta(tz=True)], Annotated[str, msgspec.Meta(pattern=r"^run_\w+$")]
]
_BY_IDS = Statement(
    within_visible_definitions(runs).where(runs.c.id == ANY_ID).add_columns(_WITHHELD), _read
)
_OPEN = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)
_FILTERS: dict[str, ColumnElement[bool]] = {
    "definition_id": runs.c.definition_id == bindparam("definition_id", type_=ID),
    "definition_kind": (runs.c.workspace_id == WORKSPACE)
    & (runs.c.definition_kind == bindparam("definition_kind", type_=Text)),
    "status": runs.c.status == bindparam("status", type_=Text),
    "open": runs.c.ended_at.is_(None),
    "source": runs.c.source == bindparam("source", type_=Text),
    "since": runs.c.created_at >= bindparam("since", type_=INSTANT),
    "until": runs.c.created_at < bindparam("until", type_=INSTANT),
}


async def runs_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Run]:
    return await _with_inputs_fit(ctx, caller, await ctx.db.all(_BY_IDS, ids=ids, **caller.scope))


async def list_runs(
    ctx: Context, caller: Caller, filters: Mapping[str, Any], first: int, after: str | None
) -> Page[Run]:
    """Newest first. `filters` has the keys of `_FILTERS`; None leaves one out."""
    params = checked_filters(filters)
    statement = _listing(after is not None, frozenset(params))
    if after is not None:
        params["after_at"], params["after_id"] = read_cursor("after", after, _Cursor)
        if params["after_at"].utcoffset():
            raise not_a_cursor("after")
    limit = rows_to_fetch("first", first)
    rows = await ctx.db.all(statement, page_limit=limit, **params, **caller.scope)
    rows = await _with_inputs_fit(ctx, caller, rows)
    return forward_page(rows, first, after, lambda run: (run.created_at, run.id))


async def _with_inputs_fit(ctx: Context, caller: Caller, found: list[Run]) -> list[Run]:
    """The input that a record's change brought is an entry of its history, and is seen as one."""
    others = [
        (run, (run.dedupe_key or "").rpartition(":")[2])
        for run in found
        if run.trigger_type in TYPE_FOR.values() and run.input
        if run.acts_for_id is None or run.acts_for_id != caller.member_id
    ]
    seen: dict[str, bool] = {}
    if others and caller.may(Permission.RECORD_HISTORY):
        async with ctx.db.transaction(INDEX_SCANS) as tx:
            seen = await privacy_of_changes(tx, caller, [change_id for _, change_id in others])
    for run, change_id in others:
        if change_id not in seen:
            named = {"record": {"id": run.input["record"]["id"]}}
            run.input = {key: run.input[key] for key in ("event", "objectType")} | named
    await fit_launches(ctx, caller, found)
    return found


def checked_filters(filters: Mapping[str, Any]) -> dict[str, Any]:
    params = {name: value for name, value in filters.items() if value is not None}
    if not params.keys() & {"definition_id", "definition_kind"}:
        raise invalid("filter", "needs a `definitionId` or a `definitionKind`")
    if "definition_id" in params and params.get("status") in _OPEN:
        params["open"] = True  # which an index has, so that its ended runs are not read
    return params


@cache
def _listing(paged: bool, filters: frozenset[str]) -> Statement[Run]:
    return Statement(page_of_runs(paged, filters).add_columns(_WITHHELD), _read)


def page_of_runs(paged: bool, filters: frozenset[str]) -> Select[Any]:
    query = within_visible_definitions(runs).where(*(_FILTERS[name] for name in sorted(filters)))
    if paged:
        cursor = tuple_(bindparam("after_at", type_=INSTANT), bindparam("after_id", type_=ID))
        query = query.where(tuple_(runs.c.created_at, runs.c.id) < cursor)
    return query.order_by(runs.c.created_at.desc(), runs.c.id.desc()).limit(LIMIT)
