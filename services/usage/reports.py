"""What model calls used over a range of days, read from the totals."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Date,
    DateTime,
    Select,
    bindparam,
    case,
    cast,
    func,
    literal,
    literal_column,
    null,
    select,
    tuple_,
)

from infra.database import Record, Statement, as_record
from models.agents import definitions
from models.base import ID
from models.usage import ALL, MEASURES, NONE, usage_days
from services.access import WORKSPACE, Caller, visible_definitions
from services.context import Context
from services.errors import invalid
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.usage.budgets import require_member
from services.usage.totals import counted

MAX_DAYS = 366
HIDDEN = "hidden"  # the one key of all definitions that the caller cannot see

_SINCE, _UNTIL = bindparam("since", type_=Date), bindparam("until", type_=Date)
_AFTER_DAY = bindparam("after_day", type_=Date)
_FIRST_DAY = func.greatest(_SINCE, _AFTER_DAY)
_Rank = Annotated[int, msgspec.Meta(ge=-(2**63), le=0)]
_Key = Annotated[str, msgspec.Meta(pattern="^[^\\x00]*$")]
# A plan made without the arguments expects a few rows, and would sort what are very many.
_PLANNER = "SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'"


class UsageInterval(StrEnum):
    DAY = "DAY"
    MONTH = "MONTH"
    TOTAL = "TOTAL"


class UsageGroup(StrEnum):
    MEMBER = "MEMBER"
    MODEL = "MODEL"
    DEFINITION = "DEFINITION"


@dataclass(frozen=True, slots=True)
class Report:
    since: date
    until: date  # included
    interval: UsageInterval
    group: UsageGroup | None
    member_id: str | None
    largest_first: bool


def _summed(rows: Any, starts_on: Any, key: Any, name: Any) -> Select[Any]:
    keys = starts_on.label("starts_on"), key.label("key"), name.label("name")
    sums = (func.sum(rows.c[measure]).label(measure) for measure in MEASURES)
    return select(*keys, *sums).group_by(*(literal_column(place) for place in "123"))


def _last_day_of_page() -> ColumnElement[Any]:
    """Each member's day is a row of the report, so one page need not add up the whole range."""
    days = usage_days.alias().c
    later = select(days.day).where(
        days.workspace_id == WORKSPACE, ~days.split, days.member_id != ALL, days.day > _FIRST_DAY
    )
    return func.least(_UNTIL, later.order_by(days.day).offset(LIMIT).limit(1).scalar_subquery())


@cache
def _statement(interval: UsageInterval, group: UsageGroup | None, apart: bool) -> Statement[Record]:
    spender = None if apart else bindparam("spender", type_=ID)
    used = counted(WORKSPACE, spender, split=group in (UsageGroup.MODEL, UsageGroup.DEFINITION))
    month = cast(func.date_trunc("month", cast(used.c.day, DateTime)), Date)
    starts: dict[UsageInterval, ColumnElement[Any]] = {
        UsageInterval.DAY: used.c.day,
        UsageInterval.MONTH: func.greatest(month, _SINCE),
        UsageInterval.TOTAL: _SINCE,
    }
    keys: dict[UsageGroup | None, ColumnElement[Any]] = {
        None: literal(NONE, ID),
        UsageGroup.MEMBER: used.c.member_id,
        UsageGroup.MODEL: used.c.model,
        UsageGroup.DEFINITION: used.c.definition_id,
    }
    last = _last_day_of_page() if apart and interval == UsageInterval.DAY else _UNTIL
    in_range = used.c.day.between(_FIRST_DAY, last)
    rows = _summed(used, starts[interval], keys[group], cast(null(), ID)).where(in_range).subquery()
    if group == UsageGroup.DEFINITION:
        seen = visible_definitions(deleted=True).with_only_columns(*definitions.c["id", "name"])
        named = seen.subquery()
        key = func.coalesce(named.c.id, case((rows.c.key == NONE, NONE), else_=HIDDEN))
        merged = _summed(rows, rows.c.starts_on, key, named.c.name)
        rows = merged.outerjoin_from(rows, named, named.c.id == rows.c.key).subquery()
    tokens = cast(rows.c.input_tokens + rows.c.output_tokens, BigInteger)
    rank = case((bindparam("largest_first", type_=Boolean), -tokens), else_=0)
    order = rows.c.starts_on, rank, rows.c.key
    after = tuple_(
        _AFTER_DAY,
        bindparam("after_rank", type_=BigInteger),
        bindparam("after_key", type_=ID),
    )
    page = select(rows, rank.label("rank")).where(tuple_(*order) > after).order_by(*order)
    return Statement(page.limit(LIMIT), as_record)


async def usage_report(
    ctx: Context, caller: Caller, report: Report, size: int, after: str | None
) -> Page[Record]:
    """Each row has `starts_on`, `key`, a definition's `name`, and the MEASURES."""
    if report.member_id is None or report.member_id != caller.member_id:
        caller.require(Permission.READ_USAGE)
        if report.member_id is not None:
            await require_member(ctx.db, caller, report.member_id)
    if not 0 <= (report.until - report.since).days < MAX_DAYS:
        raise invalid("until", f"must end a range of 1 to {MAX_DAYS} days that starts at `since`")
    day, rank, key = date.min, 0, NONE
    if after is not None:
        day, rank, key = read_cursor("after", after, tuple[date, _Rank, _Key])
    apart = report.group == UsageGroup.MEMBER and report.member_id is None
    async with ctx.db.transaction() as tx:
        await tx.runner.execute(_PLANNER)
        rows = await tx.all(
            _statement(report.interval, report.group, apart),
            spender=report.member_id or ALL,
            since=report.since,
            until=report.until,
            largest_first=report.largest_first,
            after_day=day,
            after_rank=rank,
            after_key=key,
            page_limit=rows_to_fetch("first", size),
            **caller.scope,
        )
    return forward_page(rows, size, after, lambda row: (row["starts_on"], row["rank"], row["key"]))
