"""Budgets, retention, and the totals of model calls by UTC day.

A trigger copies each call to `usage_pending`, and a job moves those into `usage_days`. Readers add
the two in one statement, so totals are exact, yet no turn waits for a row that another writes.
"""

from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Date, Index, Numeric, Table, Text, text
from sqlmodel import SQLModel

from models.base import ID, INSTANT, Row, column, table_of
from models.runs import runs

ALL = "*"  # as a key of totals: the sum over all members, models or definitions
NONE = ""  # no person, or no definition
EACH = "each"
REMOVED = "Removed by retention."


class BudgetScope(StrEnum):
    WORKSPACE = "WORKSPACE"
    MEMBER = "MEMBER"
    EACH_MEMBER = "EACH_MEMBER"


class BudgetUnit(StrEnum):
    USD = "USD"
    TOKENS = "TOKENS"


class BudgetPeriod(StrEnum):
    DAY = "DAY"
    MONTH = "MONTH"

    def after(self, day: date) -> date:
        """The first day of the next period."""
        if self is BudgetPeriod.DAY:
            return day + timedelta(days=1)
        return (day.replace(day=1) + timedelta(days=31)).replace(day=1)


class Budget(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID)
    holder: str = column(ID)  # a member's id, ALL for the workspace, or EACH
    unit: BudgetUnit = column(Text)
    period: BudgetPeriod = column(Text)
    amount: float


class Retention(Row):
    workspace_id: str = column(ID, primary_key=True)
    quiet_days: int
    due_at: datetime = column(INSTANT)  # of the next sweep


budgets = table_of(
    Budget,
    "budgets",
    Index("budgets_once", "workspace_id", "holder", "unit", "period", unique=True),
    Index("budgets_listed", "workspace_id", "id"),
)
retentions = table_of(Retention, "retentions")

_CALLS = ("calls", "unpriced_calls", "estimated_calls")
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
MEASURES = (*_CALLS, *_TOKENS, "cost_usd")  # the cost is that of the priced calls


def _totals(name: str, index: Index, *more: Column[bool], keyed: bool) -> Table:
    keys: dict[str, Any] = {"member_id": ID, "day": Date(), "model": ID, "definition_id": ID}
    return Table(
        name,
        SQLModel.metadata,
        Column("workspace_id", ID, nullable=False, primary_key=keyed),
        *more,
        *(Column(key, kind, nullable=False, primary_key=keyed) for key, kind in keys.items()),
        *(Column(count, BigInteger, nullable=False) for count in (*_CALLS, *_TOKENS)),
        Column("cost_usd", Numeric, nullable=False),
        index,
    )


usage_pending = _totals(
    "usage_pending", Index("usage_pending_by_member", "workspace_id", "member_id"), keyed=False
)
# A call counts in four rows: for its member and for ALL, each whole and `split` by model and
# definition. So a budget reads one row a day, and a report only the grain that it shows.
usage_days = _totals(
    "usage_days",
    Index("usage_days_whole", "workspace_id", "day", postgresql_where=text("NOT split")),
    Column("split", Boolean, primary_key=True),
    keyed=True,
)

HOLDS_CONTENT = text(
    "ended_at IS NOT NULL AND "
    f"(input IS NOT NULL OR output IS NOT NULL OR error ->> 'message' <> '{REMOVED}')"
)
Index("runs_with_content", runs.c.workspace_id, runs.c.ended_at, postgresql_where=HOLDS_CONTENT)
