"""Runs over time, and their failures ranked."""

import asyncio
import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import accumulate
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Float,
    Select,
    Text,
    any_,
    bindparam,
    func,
    literal_column,
    select,
    true,
    union_all,
)

from infra.database import Record, Statement, as_record
from models.activity import BIN_DIGITS, BIN_RATIO, MEASURES, Dimension, run_totals
from models.agents import DefinitionKind, definitions
from models.base import INSTANT
from models.runs import RunStatus, runs
from services.access import ANY_ID, IDS, WORKSPACE, Caller
from services.activity.buckets import Interval, Span, bucket_starts, check_range, split
from services.activity.summaries import COUNTED, ERROR_MESSAGE, SINCE, UNTIL, watched
from services.context import Context
from services.errors import Code, Refusal
from services.paging import LIMIT, rows_to_fetch

MAX_POINTS = 20_000
# A plan made without the arguments expects a few rows, and would sort what are very many.
_PLANNER = (
    "SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '32MB'"
)


@dataclass(frozen=True, slots=True)
class Scope:
    since: datetime
    until: datetime
    definition_id: str | None
    definition_kind: DefinitionKind | None


@dataclass(frozen=True, slots=True)
class Point:
    starts_at: datetime
    group: str | None
    totals: Record  # by the names in MEASURES
    p50_ms: float | None
    p95_ms: float | None


def _among_ids(value: ColumnElement[Any]) -> ColumnElement[bool]:
    """By a hash. With `= ANY`, Postgres would walk the ids for each row, or search from each."""
    return value.in_(select(func.unnest(IDS))).is_(true())


_BINS = re.compile("." * BIN_DIGITS)
_INSTANTS = ARRAY(INSTANT)
_KINDS = any_(bindparam("kinds", type_=ARRAY(Text)))
_OF_KINDS = (runs.c.workspace_id == WORKSPACE) & (runs.c.definition_kind == _KINDS)
_KEYS: dict[Dimension, ColumnElement[Any]] = {
    Dimension.DEFINITION: runs.c.definition_id,
    Dimension.MODEL: func.coalesce(runs.c.model, ""),
    Dimension.SOURCE: runs.c.source,
    Dimension.STATUS: runs.c.status,
}
_error_code = runs.c.error.op("->>")("code").label("code")
_failed = (
    select(_error_code, ERROR_MESSAGE.label("message"), *runs.c["definition_id", "created_at"])
    .where(_OF_KINDS, runs.c.status == RunStatus.FAILED, _among_ids(runs.c.definition_id))
    .where(runs.c.created_at >= SINCE, runs.c.created_at < UNTIL, runs.c.error.is_not(None))
    .subquery()
)
_by_definition = (
    select(
        *_failed.c["code", "message", "definition_id"],
        func.count().label("n"),
        func.min(_failed.c.created_at).label("first_at"),
        func.max(_failed.c.created_at).label("last_at"),
    )
    .group_by(*_failed.c["code", "message", "definition_id"])
    .subquery()
)
_FAILURES = Statement(
    select(
        *_by_definition.c["code", "message"],
        func.sum(_by_definition.c.n).cast(BigInteger).label("count"),
        func.array_agg(_by_definition.c.definition_id).label("definition_ids"),
        func.min(_by_definition.c.first_at).label("first_at"),
        func.max(_by_definition.c.last_at).label("last_at"),
    )
    .group_by(*_by_definition.c["code", "message"])
    .order_by(func.sum(_by_definition.c.n).desc(), func.max(_by_definition.c.last_at).desc())
    .limit(LIMIT),
    as_record,
)


async def activity_series(
    ctx: Context,
    caller: Caller,
    scope: Scope,
    interval: Interval,
    zone: str,
    group_by: Dimension | None,
) -> list[Point]:
    """From the totals where whole slots fit a bucket, and from the runs for the rest."""
    check_range(scope.since, scope.until)
    starts = await asyncio.to_thread(bucket_starts, (scope.since, scope.until), interval, zone)
    one = scope.definition_id is not None
    dimension = group_by or (Dimension.DEFINITION if one else Dimension.SOURCE)
    whole, rest = split([scope.since, *starts[1:], scope.until], dimension.slot)
    if one and dimension != Dimension.DEFINITION:
        whole, rest = [], [(scope.since, scope.until)]
    statement = _series(dimension, grouped=group_by is not None, one=one)
    params = _span_params("whole", whole) | _span_params("rest", rest)
    rows = await _read(
        ctx, caller, scope, statement, starts=starts, page_limit=MAX_POINTS + 1, **params
    )
    if len(rows) > MAX_POINTS:
        message = f"That is over {MAX_POINTS:,} points. Use a longer `interval` or a shorter range."
        raise Refusal(Code.LIMIT_EXCEEDED, message, field="interval")
    return await asyncio.to_thread(_points, rows, starts)


async def failure_groups(ctx: Context, caller: Caller, scope: Scope, first: int) -> list[Record]:
    check_range(scope.since, scope.until)
    return await _read(ctx, caller, scope, _FAILURES, page_limit=rows_to_fetch("first", first) - 1)


async def _read(
    ctx: Context, caller: Caller, scope: Scope, statement: Statement[Record], **params: Any
) -> list[Record]:
    kinds = [scope.definition_kind] if scope.definition_kind else list(DefinitionKind)
    ids = [
        key
        for key, each in (await watched(ctx, caller)).items()
        if each.kind in kinds and scope.definition_id in (None, key)
    ]
    if not ids:
        return []
    params |= {"ids": ids, "kinds": kinds, "since": scope.since, "until": scope.until}
    async with ctx.db.transaction() as tx:
        await tx.runner.execute(_PLANNER)
        return await tx.all(statement, **params, **caller.scope)


def _span_params(name: str, spans: list[Span]) -> dict[str, list[datetime]]:
    return {f"{name}_since": [s for s, _ in spans], f"{name}_until": [u for _, u in spans]}


def _within(name: str, rows: Select[Any], *each: Any) -> Select[Any]:
    """The rows whose `at` lies in the named spans, each span read by index."""
    bounds = (bindparam(f"{name}_{end}", type_=_INSTANTS) for end in ("since", "until"))
    spans = func.unnest(*bounds).table_valued("since", "until").render_derived()
    at = rows.selected_columns.at
    found = rows.where(at >= spans.c.since, at < spans.c.until).correlate(spans, *each)
    inner = found.offset(literal_column("0")).lateral()  # OFFSET keeps it from becoming a join
    return select(inner).select_from(*each, spans, inner)


def _measured(dimension: Dimension, sign: int) -> Select[Any]:
    took = runs.c.ended_at - runs.c.started_at
    measures = func.measure_run(
        literal_column(str(sign)), runs.c.status, runs.c.usage, took
    ).table_valued(*MEASURES)
    return (
        select(runs.c.created_at.label("at"), _KEYS[dimension].label("key"), measures)
        .select_from(runs.join(measures, true()))
        .where(COUNTED)
    )


@cache
def _series(dimension: Dimension, *, grouped: bool, one: bool) -> Statement[Record]:
    totals = select(run_totals.c.starts_at.label("at"), *run_totals.c["key", *MEASURES]).where(
        run_totals.c.workspace_id == WORKSPACE,
        run_totals.c.dimension == dimension,
        run_totals.c.definition_kind == _KINDS,
    )
    chosen = runs.c.definition_id == ANY_ID
    ours = chosen if one else _OF_KINDS & _among_ids(runs.c.definition_id)
    parts = [_within("rest", _measured(dimension, 1).where(ours))]
    if dimension == Dimension.DEFINITION:
        parts.append(_within("whole", totals.where(_among_ids(run_totals.c.key))))
    elif not one:  # these totals are the whole workspace's, so take away what the caller can't see
        hidden = (
            select(definitions.c.id)
            .where(definitions.c.workspace_id == WORKSPACE, definitions.c.kind == _KINDS)
            .where(~_among_ids(definitions.c.id))
            .subquery()
        )
        theirs = _measured(dimension, -1).where(runs.c.definition_id == hidden.c.id)
        parts += [_within("whole", totals), _within("whole", theirs, hidden)]
    every = union_all(*parts).subquery()
    bucket = func.width_bucket(every.c.at, bindparam("starts", type_=_INSTANTS)).label("bucket")
    keys = [bucket, every.c.key] if grouped else [bucket]
    kinds: dict[str, Any] = {"cost_usd": Float, "durations": Text}
    sums = [func.sum(every.c[n]).cast(kinds.get(n, BigInteger)).label(n) for n in MEASURES]
    query = select(*keys, *sums).group_by(*keys).having(func.sum(every.c.run_count) > 0)
    return Statement(query.limit(LIMIT), as_record)


def _points(rows: list[Record], starts: list[datetime]) -> list[Point]:
    return [
        Point(
            starts[row["bucket"] - 1], row.get("key") or None, row, *_percentiles(row["durations"])
        )
        for row in sorted(rows, key=lambda row: (row["bucket"], row.get("key")))
    ]


def _percentiles(histogram: str) -> tuple[float | None, float | None]:
    """The 50th and 95th, by nearest rank."""
    if histogram == "0":
        return None, None
    lowest = (len(histogram) - len(histogram.rstrip("0"))) // BIN_DIGITS
    digits = "0" * (-len(histogram) % BIN_DIGITS) + histogram
    bins = _BINS.findall(digits, 0, len(digits) - lowest * BIN_DIGITS)
    reached = list(accumulate(map(int, reversed(bins))))
    p50, p95 = (lowest + bisect_left(reached, reached[-1] * share / 100) for share in (50, 95))
    return round(BIN_RATIO**p50, 2), round(BIN_RATIO**p95, 2)
