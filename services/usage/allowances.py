"""The budgets that bind a person now, and how much of each is spent."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Date,
    Float,
    bindparam,
    case,
    cast,
    exists,
    func,
    literal,
    select,
)
from sqlalchemy.dialects.postgresql import array

from infra.database import Queries, Record, Statement
from models.base import ID, now
from models.turns import Failure
from models.usage import ALL, EACH, NONE, BudgetPeriod, BudgetScope, BudgetUnit, budgets
from services.access import IDS, WORKSPACE
from services.errors import Code, Refusal
from services.model_catalog import ModelCatalog
from services.usage.totals import counted

_TODAY, _MONTH = bindparam("today", type_=Date), bindparam("month", type_=Date)
HAS_BUDGETS = exists().where(budgets.c.workspace_id == WORKSPACE)


@dataclass(frozen=True, slots=True)
class Allowance:
    id: str
    holder: str
    unit: BudgetUnit
    period: BudgetPeriod
    amount: float
    spent: float
    resets_at: datetime

    @staticmethod
    def of(row: Record) -> "Allowance":
        unit, period = BudgetUnit(row["unit"]), BudgetPeriod(row["period"])
        resets_at = datetime.combine(period.after(date.fromisoformat(row["today"])), time(), UTC)
        return Allowance(
            row["id"], row["holder"], unit, period, row["amount"], row["spent"], resets_at
        )

    @property
    def scope(self) -> BudgetScope:
        shared = {ALL: BudgetScope.WORKSPACE, EACH: BudgetScope.EACH_MEMBER}
        return shared.get(self.holder, BudgetScope.MEMBER)


def current_periods() -> dict[str, date]:
    """The parameters of `with_spending`."""
    today = now().date()
    return {"today": today, "month": today.replace(day=1)}


def with_spending(spender: ColumnElement[Any]) -> ColumnElement[Any]:
    """A row of `budgets` as JSON for `Allowance.of`, with what a member, or ALL, has spent."""
    used = counted(WORKSPACE, spender, split=False)
    amount = case(
        (budgets.c.unit == BudgetUnit.USD, used.c.cost_usd),
        else_=used.c.input_tokens + used.c.output_tokens,
    )
    since = case((budgets.c.period == BudgetPeriod.DAY, _TODAY), else_=_MONTH)
    spent = select(cast(func.coalesce(func.sum(amount), 0), Float)).where(used.c.day >= since)
    fields: dict[str, Any] = {column.name: column for column in budgets.c}
    fields |= {"spent": spent.correlate_except(used).scalar_subquery(), "today": _TODAY}
    return func.json_build_object(*(part for field in fields.items() for part in field))


def binding(member: ColumnElement[Any]) -> ColumnElement[Any]:
    """JSON for `read_allowances`. A null member is bound by the workspace's budgets alone."""
    own = budgets.alias()
    has_own = select(own.c.holder).where(own.c.workspace_id == WORKSPACE, own.c.holder == member)
    holder = func.coalesce(
        has_own.limit(1).correlate_except(own).scalar_subquery(), case((member != NONE, EACH))
    )
    spender = case((budgets.c.holder == ALL, ALL), else_=member)
    found = select(func.json_agg(with_spending(spender))).where(
        budgets.c.workspace_id == WORKSPACE,
        budgets.c.holder == func.any(array([literal(ALL, ID), holder])),
    )
    return found.select_from(budgets).correlate_except(budgets).scalar_subquery()


def read_allowances(found: list[Record] | None) -> list[Allowance]:
    return [Allowance.of(row) for row in found or ()]


_people = func.unnest(IDS).table_valued("id").render_derived()
_OF_PEOPLE = Statement(
    select(_people.c.id, binding(_people.c.id).label("found")),
    lambda record: (record["id"], read_allowances(record["found"])),
)


async def allowances_of(
    db: Queries, workspace_id: str, member_ids: Iterable[str | None]
) -> dict[str | None, list[Allowance]]:
    ids = list(set(member_ids))
    return dict(await db.all(_OF_PEOPLE, workspace=workspace_id, ids=ids, **current_periods()))


def exhaustion(allowances: Iterable[Allowance]) -> Refusal | None:
    """It names the budget that resets last, and no amount, since guests read it too."""
    spent = [each for each in allowances if each.spent >= each.amount]
    if not spent:
        return None
    last = max(spent, key=lambda each: each.resets_at)
    whose = "workspace's" if last.holder == ALL else "member's"
    resets_at = last.resets_at.isoformat()
    message = (
        f"The {whose} budget for the {last.period.lower()} is spent. It resets at {resets_at}."
    )
    return Refusal(Code.BUDGET_EXHAUSTED, message, resetsAt=resets_at)


def as_failure(refusal: Refusal) -> Failure:
    return Failure(refusal.code.value, refusal.message, retryable=False)


def limits_cost(allowances: Iterable[Allowance]) -> bool:
    return any(each.unit == BudgetUnit.USD for each in allowances)


async def missing_price(catalog: ModelCatalog, models: Iterable[str]) -> str | None:
    """The end of a sentence about the first model that a cost budget cannot count."""
    for model in models:
        if (await catalog.describe(model)).input_usd_per_million is None:
            return f"the price of {model} is unknown. Set it in ANTIPHON_MODEL_PRICES."
    return None
