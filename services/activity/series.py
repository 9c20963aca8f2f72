"""Runs over time, and their failures ranked."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any

from sqlalchemy import (
    ARRAY,
    JSON,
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
from models.activity import MEASURES, QUARTER, Dimension, run_facts, run_totals
from models.agents import DefinitionKind, definitions
from models.base import INSTANT
from models.runs import RunStatus, runs
from services.access import ANY_ID, IDS, WORKSPACE, Caller, withheld_from_caller
from services.activity.buckets import EPOCH, Interval, Span, bucket_starts, check_range, split
from services.activity.points import Point, from_facts, from_totals
from services.activity.summaries import COUNTED, SINCE, UNTIL, message_of, watched
from services.context import Context
from services.errors import Code, Refusal
from services.paging import LIMIT, rows_to_fetch

MAX_POINTS = 40_000  # half a year of days for 200 definitions
DEFINITIONS_AT_ONCE = 20
READERS = 2  # so that Postgres reads one batch while another is added up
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


def _among_ids(value: ColumnElement[Any]) -> ColumnElement[bool]:
    """By a hash. With `= ANY`, Postgres would walk the ids for each row, or search from each."""
    return value.in_(select(func.unnest(IDS))).is_(true())


_INSTANTS = ARRAY(INSTANT)
_KINDS = any_(bindparam("kinds", type_=ARRAY(Text)))
_OF_KINDS = (runs.c.workspace_id == WORKSPACE) & (runs.c.definition_kind == _KINDS)
_KEYS: dict[Dimension, ColumnElement[Any]] = {
    Dimension.DEFINITION: runs.c.definition_id,
    Dimension.MODEL: func.coalesce(runs.c.model, ""),
    Dimension.SOURCE: runs.c.source,
    Dimension.STATUS: runs.c.status,
}
_WHOSE = runs.c["definition_id", "acts_for_id", "for_audience"]
_as_written = runs.c.error.cast(Text)
_alike = (
    select(
        _as_written.cast(JSON).label("error"),
        *_WHOSE,
        func.count().label("n"),
        func.min(runs.c.created_at).label("first_at"),
        func.max(runs.c.created_at).label("last_at"),
    )
    .where(_OF_KINDS, runs.c.status == RunStatus.FAILED, _among_ids(runs.c.definition_id))
    .where(runs.c.created_at >= SINCE, runs.c.created_at < UNTIL, runs.c.error.is_not(None))
    .group_by(_as_written, *_WHOSE)
    .offset(literal_column("0"))  # so that errors are parsed and withheld by group, not by run
    .subquery()
)
_CAUSE = _alike.c.error.op("->>")("code").label("code"), message_of(_alike.c.error).label("message")
_FAILURES = Statement(
    select(
        *_CAUSE,
        func.sum(_alike.c.n).cast(BigInteger).label("count"),
        func.array_agg(_alike.c.definition_id.distinct()).label("definition_ids"),
        func.min(_alike.c.first_at).label("first_at"),
        func.max(_alike.c.last_at).label("last_at"),
    )
    .where(~withheld_from_caller(_alike))
    .group_by(*_CAUSE)
    .order_by(func.sum(_alike.c.n).desc(), func.max(_alike.c.last_at).desc())
    .limit(LIMIT),
    as_record,
)
_chosen = func.unnest(IDS).table_valued("id").render_derived()
_its_facts = (
    select(run_facts.c.facts)
    .where(run_facts.c.definition_id == _chosen.c.id)
    .where(run_facts.c.created_at >= SINCE, run_facts.c.created_at < UNTIL)
    .order_by(run_facts.c.created_at)
    .correlate(_chosen)
    .subquery()
)
_joined = select(func.string_agg(_its_facts.c.facts, literal_column("''::bytea")))
_FACTS = Statement(select(_chosen.c.id, _joined.scalar_subquery().label("facts")), as_record)


async def activity_series(
    ctx: Context,
    caller: Caller,
    scope: Scope,
    interval: Interval,
    zone: str,
    group_by: Dimension | None,
) -> list[Point]:
    check_range(scope.since, scope.until)
    starts = await asyncio.to_thread(bucket_starts, (scope.since, scope.until), interval, zone)
    if _dimension(scope, group_by) != Dimension.DEFINITION or _spans_utc_days(starts, interval):
        return await _series_of_totals(ctx, caller, scope, starts, group_by)
    return await _series_of_facts(ctx, caller, scope, starts, grouped=group_by is not None)


async def failure_groups(ctx: Context, caller: Caller, scope: Scope, first: int) -> list[Record]:
    check_range(scope.since, scope.until)
    return await _read(ctx, caller, scope, _FAILURES, page_limit=rows_to_fetch("first", first) - 1)


def _dimension(scope: Scope, group_by: Dimension | None) -> Dimension:
    return group_by or (Dimension.SOURCE if scope.definition_id is None else Dimension.DEFINITION)


def _spans_utc_days(starts: list[datetime], interval: Interval) -> bool:
    """Whether each bucket is several of a definition's slots. If not, its facts are quicker."""
    cuts_a_slot = any((start - EPOCH) % Dimension.DEFINITION.slot for start in starts)
    return interval in (Interval.WEEK, Interval.MONTH) and not cuts_a_slot


async def _series_of_totals(
    ctx: Context, caller: Caller, scope: Scope, starts: list[datetime], group_by: Dimension | None
) -> list[Point]:
    """From the totals where whole slots fit a bucket, and from the runs for the rest."""
    one, dimension = scope.definition_id is not None, _dimension(scope, group_by)
    whole, rest = split([scope.since, *starts[1:], scope.until], dimension.slot)
    if one and dimension != Dimension.DEFINITION:
        whole, rest = [], [(scope.since, scope.until)]
    statement = _series(dimension, grouped=group_by is not None, one=one)
    params = _span_params("whole", whole) | _span_params("rest", rest)
    rows = await _read(
        ctx, caller, scope, statement, starts=starts, page_limit=MAX_POINTS + 1, **params
    )
    _check_size(len(rows))
    return await asyncio.to_thread(from_totals, rows, starts)


async def _series_of_facts(
    ctx: Context, caller: Caller, scope: Scope, starts: list[datetime], *, grouped: bool
) -> list[Point]:
    ids = sorted(await _ids_in(ctx, caller, scope))
    batches = (ids[n : n + DEFINITIONS_AT_ONCE] for n in range(0, len(ids), DEFINITIONS_AT_ONCE))
    quarters = [(start - EPOCH) // QUARTER for start in starts]
    points: list[Point] = []

    def add_up(rows: list[Record]) -> None:
        for row in rows:
            group = row["id"] if grouped else None
            points.extend(from_facts(row["facts"] or b"", group, starts, quarters))

    async def read() -> None:
        while len(points) <= MAX_POINTS and (batch := next(batches, None)):
            rows = await ctx.db.all(_FACTS, ids=batch, since=scope.since, until=scope.until)
            await asyncio.to_thread(add_up, rows)

    await asyncio.gather(*(read() for _ in range(READERS)))
    _check_size(len(points))
    for name in ("group", "starts_at") if grouped else ():
        points.sort(key=attrgetter(name))
    return points


def _check_size(points: int) -> None:
    if points > MAX_POINTS:
        message = f"That is over {MAX_POINTS:,} points. Use a longer `interval` or a shorter range."
        raise Refusal(Code.LIMIT_EXCEEDED, message, field="interval")


def _kinds(scope: Scope) -> list[DefinitionKind]:
    return [scope.definition_kind] if scope.definition_kind else list(DefinitionKind)


async def _ids_in(ctx: Context, caller: Caller, scope: Scope) -> list[str]:
    seen, kinds = await watched(ctx, caller), _kinds(scope)
    return [key for key in seen if seen[key].kind in kinds and scope.definition_id in (None, key)]


async def _read(
    ctx: Context, caller: Caller, scope: Scope, statement: Statement[Record], **params: Any
) -> list[Record]:
    if not (ids := await _ids_in(ctx, caller, scope)):
        return []
    params |= {"ids": ids, "kinds": _kinds(scope), "since": scope.since, "until": scope.until}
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
