"""Each definition's recent runs, and each routine's runs by the day."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, partial
from itertools import chain, compress
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Date,
    bindparam,
    case,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB

from infra.database import Record, Statement, as_record
from models.activity import Dimension, run_totals
from models.agents import DefinitionKind, definitions
from models.base import INSTANT, now
from models.runs import RunStatus, runs
from services.access import ANY_ID, WORKSPACE, Caller, visible_definitions, withheld_from_caller
from services.activity.columns import Columns
from services.context import Context
from services.errors import invalid
from services.permissions import Permission

MAX_DAYS = 366
ERROR_CHARACTERS = 200
WEEK = timedelta(days=7)
PREFIX = "act_"


@dataclass(frozen=True, slots=True)
class Summary:
    definition_id: str
    last_run_at: datetime | None
    last_run_status: RunStatus | None
    last_run_error: str | None
    last_session_id: str | None
    open_count: int
    week_run_count: int
    week_failed_count: int

    @property
    def id(self) -> str:
        return PREFIX + self.definition_id


@dataclass(frozen=True, slots=True)
class Watched:
    kind: DefinitionKind
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class Day:
    id: str
    definition_id: str
    day: date
    run_count: int
    failed_count: int


SINCE, UNTIL = bindparam("since", type_=INSTANT), bindparam("until", type_=INSTANT)
COUNTED = runs.c.status != RunStatus.SKIPPED


def message_of(error: ColumnElement[Any]) -> ColumnElement[Any]:
    return func.left(error.op("->>")("message"), ERROR_CHARACTERS)


_WATCHED = Statement(
    visible_definitions().with_only_columns(*definitions.c["id", "kind", "updated_at"]), as_record
)
_MIDNIGHT = bindparam("midnight", type_=INSTANT)
_recent_days = select(run_totals).where(
    run_totals.c.workspace_id == WORKSPACE,
    run_totals.c.dimension == Dimension.DEFINITION,
    run_totals.c.starts_at >= _MIDNIGHT,
)
_whole_days = (
    _recent_days.with_only_columns(
        run_totals.c.key,
        func.sum(run_totals.c.run_count).cast(BigInteger).label("runs"),
        func.sum(run_totals.c.failed_count).cast(BigInteger).label("failures"),
    )
    .group_by(run_totals.c.key)
    .subquery()
)
# As an object by definition. Postgres would do a join by reading all of it for each definition.
_by_definition = select(
    func.jsonb_object_agg(_whole_days.c.key, func.to_jsonb(_whole_days.table_valued()), type_=JSONB)
).scalar_subquery()
_its_runs = select(runs).where(runs.c.definition_id == definitions.c.id).correlate(definitions)
_first_hours = (
    _its_runs.where(COUNTED, runs.c.created_at >= SINCE, runs.c.created_at < _MIDNIGHT)
    .with_only_columns(
        func.count().label("runs"),
        func.count().filter(runs.c.status == RunStatus.FAILED).label("failures"),
    )
    .lateral()
)
_shown_error = case(
    (runs.c.error.is_(None) | withheld_from_caller(), None), else_=message_of(runs.c.error)
)
_last = (
    _its_runs.where(COUNTED)
    .with_only_columns(*runs.c["created_at", "status", "session_id"], _shown_error.label("error"))
    .order_by(runs.c.created_at.desc(), runs.c.id.desc())
    .limit(1)
    .lateral()
)
_open = _its_runs.where(runs.c.ended_at.is_(None)).with_only_columns(func.count())
_SUMMARIES = Statement(
    visible_definitions()
    .where(definitions.c.id == ANY_ID)
    .join(_first_hours, true())
    .outerjoin(_last, true())
    .with_only_columns(
        definitions.c.id,
        _last,
        _open.scalar_subquery().label("open"),
        _first_hours,
        _by_definition.op("->", return_type=JSONB)(definitions.c.id).label("whole_days"),
    )
    .order_by(definitions.c.id.desc()),
    lambda row: Summary(
        row["id"],
        row["created_at"],
        row["status"] and RunStatus(row["status"]),
        row["error"] if row["status"] == RunStatus.FAILED else None,
        row["session_id"],
        row["open"],
        *(row[name] + (row["whole_days"] or {}).get(name, 0) for name in ("runs", "failures")),
    ),
)
_slots = (
    _recent_days.with_only_columns(*run_totals.c["starts_at", "key", "run_count", "failed_count"])
    .where(run_totals.c.starts_at <= UNTIL)
    .order_by(run_totals.c.starts_at, run_totals.c.key)
    .subquery()
)
_DAYS = Statement(  # a row for each day, since asyncpg reads arrays much faster than rows
    select(
        func.timezone("UTC", _slots.c.starts_at).cast(Date).label("day"),
        func.string_agg(_slots.c.key, literal_column("' '")).label("keys"),
        *(func.array_agg(_slots.c[name]).label(name) for name in ("run_count", "failed_count")),
    )
    .group_by(_slots.c.starts_at)
    .order_by(_slots.c.starts_at),
    as_record,
)


async def watched(ctx: Context, caller: Caller) -> dict[str, Watched]:
    """The definitions whose runs the caller sees, by id."""
    if not caller.may(Permission.READ_DEFINITIONS):
        return {}
    rows = await ctx.db.all(_WATCHED, **caller.scope)
    return {row["id"]: Watched(DefinitionKind(row["kind"]), row["updated_at"]) for row in rows}


async def activity(ctx: Context, caller: Caller) -> list[Summary]:
    return await summaries_of(ctx, caller, list(await watched(ctx, caller)))


async def summaries_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Summary]:
    return await summaries_of(ctx, caller, [each.removeprefix(PREFIX) for each in ids])


async def summaries_of(ctx: Context, caller: Caller, definition_ids: list[str]) -> list[Summary]:
    if not (definition_ids and caller.may(Permission.READ_DEFINITIONS)):
        return []
    since = now() - WEEK
    midnight = _midnight(since.date() + timedelta(days=1))
    return await ctx.db.all(
        _SUMMARIES, ids=definition_ids, since=since, midnight=midnight, **caller.scope
    )


async def daily_activity(ctx: Context, caller: Caller, days: int) -> Columns[Day]:
    if not 1 <= days <= MAX_DAYS:
        raise invalid("days", f"must be 1 to {MAX_DAYS}")
    seen = await watched(ctx, caller)
    routines = {key for key, each in seen.items() if each.kind == DefinitionKind.ROUTINE}
    today = now().date()
    return await days_of(ctx, caller, routines, today - timedelta(days=days - 1), today)


async def days_of(
    ctx: Context, caller: Caller, watched_ids: set[str], first: date, last: date
) -> Columns[Day]:
    """Built a column at a time, which leaves the looping to C."""
    days = Columns(Day, {field.name: [] for field in fields(Day)})
    if not watched_ids:
        return days
    ids, definition_ids, dates, run_counts, failed_counts = days.by_name.values()
    read_keys = cache(partial(_watched_keys, watched_ids))  # the same routines run on many days
    for row in await _day_rows(ctx, caller, first, last):
        keys, kept, distinct = read_keys(row["keys"])
        counts: Iterable[int] = compress(row["run_count"], kept)
        failures: Iterable[int] = compress(row["failed_count"], kept)
        if not (distinct and all(row["run_count"])):
            keys, counts, failures = _added_up(keys, counts, failures)
        suffix = f"_{row['day'].toordinal()}"
        ids += [f"day_{key}{suffix}" for key in keys]
        definition_ids += keys
        dates += [row["day"]] * len(keys)
        run_counts += counts
        failed_counts += failures
    return days


async def _day_rows(ctx: Context, caller: Caller, first: date, last: date) -> list[Record]:
    """A long range is read in two halves at once."""
    middle = first + (last - first) // 2
    halves = [(first, middle), (middle + timedelta(days=1), last)]
    reads = [
        ctx.db.all(_DAYS, midnight=_midnight(start), until=_midnight(end), **caller.scope)
        for start, end in (halves if last - first > WEEK else [(first, last)])
    ]
    return list(chain(*await asyncio.gather(*reads)))


def _watched_keys(watched_ids: set[str], joined: str) -> tuple[list[str], list[bool], bool]:
    """Those that are watched, which of all they are, and whether each comes only once."""
    keys = joined.split(" ")
    kept = list(map(watched_ids.__contains__, keys))
    keys = list(compress(keys, kept))
    return keys, kept, len(set(keys)) == len(keys)


def _added_up(
    keys: list[str], counts: Iterable[int], failures: Iterable[int]
) -> tuple[list[str], list[int], list[int]]:
    """Writers that overlap leave a slot in several rows, which may add up to no runs."""
    ran, failed = dict.fromkeys(keys, 0), dict.fromkeys(keys, 0)
    for key, count, failure in zip(keys, counts, failures, strict=True):
        ran[key] += count
        failed[key] += failure
    keys = [key for key in ran if ran[key]]
    return keys, [ran[key] for key in keys], [failed[key] for key in keys]


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
