"""Runs as CSV, a page at a time."""

import csv
import io
from collections.abc import AsyncGenerator, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import case, select

from infra.database import Record, Statement, as_record
from models.agents import definitions
from models.runs import runs
from services.access import Caller, withheld_from_caller
from services.context import Context
from services.runs.reading import checked_filters, page_of_runs

PAGE_SIZE = 500
_FORMULA_STARTS = tuple(
    "=+-@\uff1d\uff0b\uff0d\uff20"
)  # the full-width forms count in some locales
_name = select(definitions.c.name).where(definitions.c.id == runs.c.definition_id)
_error = case((runs.c.error.is_(None) | withheld_from_caller(), None), else_=runs.c.error)
_COLUMNS: dict[str, Any] = {
    "id": runs.c.id,
    "definitionId": runs.c.definition_id,
    "definitionName": _name.scalar_subquery(),
    "version": runs.c.version,
    "status": runs.c.status,
    "source": runs.c.source,
    "createdAt": runs.c.created_at,
    "startedAt": runs.c.started_at,
    "endedAt": runs.c.ended_at,
    "model": runs.c.model,
    "inputTokens": runs.c.usage.op("->>")("input_tokens"),
    "outputTokens": runs.c.usage.op("->>")("output_tokens"),
    "costUsd": runs.c.usage.op("->>")("cost_usd"),
    "errorCode": _error.op("->>")("code"),
    "errorMessage": _error.op("->>")("message"),
}


async def runs_as_csv(
    ctx: Context, caller: Caller, filters: Mapping[str, Any]
) -> AsyncGenerator[bytes, None]:
    """Newest first. Each page is a query of its own, so a slow reader holds no connection."""
    params = checked_filters(filters)
    names, cursor = frozenset(params), dict[str, Any]()
    opening = "\ufeff".encode() + _lines([_COLUMNS])  # without the mark, Excel guesses the charset
    while True:
        statement = _page(bool(cursor), names)
        rows = await ctx.db.all(statement, page_limit=PAGE_SIZE, **params, **cursor, **caller.scope)
        yield opening + _lines(row.values() for row in rows)
        if len(rows) < PAGE_SIZE:
            return
        opening, cursor = b"", {"after_at": rows[-1]["createdAt"], "after_id": rows[-1]["id"]}


@cache
def _page(paged: bool, filters: frozenset[str]) -> Statement[Record]:
    columns = (value.label(name) for name, value in _COLUMNS.items())
    return Statement(page_of_runs(paged, filters).with_only_columns(*columns), as_record)


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return value.isoformat() if isinstance(value, datetime) else value
