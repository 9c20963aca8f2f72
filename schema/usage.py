"""Budgets, usage reports and retention."""

from datetime import date, datetime

import strawberry

from infra.database import Record
from models import usage as rows
from schema.common import Node, Usage
from schema.context import Info
from schema.fields import described, optional
from schema.members import Member
from schema.scalars import Long
from services.usage import allowances
from services.usage.reports import HIDDEN, UsageGroup, UsageInterval

strawberry.enum(
    rows.BudgetScope,
    description="WORKSPACE bounds all spending together, and MEMBER one member's. EACH_MEMBER "
    "bounds, separately, each member who has no MEMBER budget.",
)
strawberry.enum(rows.BudgetUnit, description="US dollars, or input and output tokens together.")
strawberry.enum(rows.BudgetPeriod, description="A calendar day or month, in UTC.")
strawberry.enum(UsageInterval, description="A row for each UTC day, each month, or the range.")
strawberry.enum(UsageGroup, description="What to split usage by.")


@strawberry.type(description="A limit on what model calls use. Needs `budgets:manage`.")
class Budget(Node):
    holder: strawberry.Private[str]
    scope: rows.BudgetScope = described("Whom it binds.")
    unit: rows.BudgetUnit = described("What `limit` and `spent` count.")
    period: rows.BudgetPeriod = described("How often it starts again.")
    limit: float = described("New work is refused once this much is spent.")
    spent: float | None = described("In this period. Null for EACH_MEMBER: see `allowances`.")
    resets_at: datetime = described("When this period ends.")

    @strawberry.field(description="Null unless the scope is MEMBER.")
    async def member(self, info: Info) -> Member | None:
        is_own = self.scope == rows.BudgetScope.MEMBER
        return await Member.load(info, self.holder if is_own else None)

    @staticmethod
    def of(row: allowances.Allowance) -> "Budget":
        return Budget(
            id=strawberry.ID(row.id),
            holder=row.holder,
            scope=row.scope,
            unit=row.unit,
            period=row.period,
            limit=row.amount,
            spent=None if row.scope == rows.BudgetScope.EACH_MEMBER else row.spent,
            resets_at=row.resets_at,
        )


@strawberry.type(description="A budget as it binds one member.")
class Allowance:
    scope: rows.BudgetScope = described("The kind of budget that it comes from.")
    unit: rows.BudgetUnit = described("What `limit` and `spent` count.")
    period: rows.BudgetPeriod = described("How often it starts again.")
    limit: float = described("New work is refused once this much is spent.")
    spent: float = described("In this period: by everyone for WORKSPACE, and else by the member.")
    resets_at: datetime = described("When this period ends.")

    @staticmethod
    def of(row: allowances.Allowance) -> "Allowance":
        return Allowance(
            scope=row.scope,
            unit=row.unit,
            period=row.period,
            limit=row.amount,
            spent=row.spent,
            resets_at=row.resets_at,
        )


@strawberry.type(description="The model calls of one interval and group.")
class UsageRow:
    member_id: strawberry.Private[str | None]
    starts_on: date = described("The first day of the interval that is within the range.")
    model: str | None = described("When grouped by MODEL, the model.")
    definition_id: strawberry.ID | None = described(
        "When grouped by DEFINITION, the agent or routine, even if deleted. Null for general chats."
    )
    definition_name: str | None = described("The name that goes with `definitionId`.")
    hidden: bool = described("Whether it sums the definitions that the caller cannot see.")
    calls: Long = described("How many calls were made, failed ones included.")
    unpriced_calls: Long = described("Those whose price was unknown.")
    priced_cost_usd: float = described("The cost of the others.")
    usage: Usage = described("Their tokens and cost.")

    @strawberry.field(description="When grouped by MEMBER, who. Null for runs with no person.")
    async def member(self, info: Info) -> Member | None:
        return await Member.load(info, self.member_id)

    @staticmethod
    def of(group: UsageGroup | None, row: Record) -> "UsageRow":
        key, cost = row["key"] or None, float(row["cost_usd"])
        return UsageRow(
            member_id=key if group == UsageGroup.MEMBER else None,
            starts_on=row["starts_on"],
            model=key if group == UsageGroup.MODEL else None,
            definition_id=None if row["name"] is None else strawberry.ID(row["key"]),
            definition_name=row["name"],
            hidden=group == UsageGroup.DEFINITION and key == HIDDEN,
            calls=Long(int(row["calls"])),
            unpriced_calls=Long(int(row["unpriced_calls"])),
            priced_cost_usd=cost,
            usage=Usage(
                input_tokens=Long(int(row["input_tokens"])),
                output_tokens=Long(int(row["output_tokens"])),
                cached_tokens=Long(int(row["cached_tokens"])),
                reasoning_tokens=Long(int(row["reasoning_tokens"])),
                cost_usd=None if row["unpriced_calls"] else cost,
                estimated=bool(row["estimated_calls"]),
            ),
        )


@strawberry.input(description="A budget. It replaces one for the same people, unit and period.")
class SetBudgetInput:
    scope: rows.BudgetScope = described("Whom it binds.")
    member_id: strawberry.ID | None = optional("The member, with the scope MEMBER only.")
    unit: rows.BudgetUnit = described("What `limit` counts.")
    period: rows.BudgetPeriod = described("How often it starts again.")
    limit: float = described("0 to 10^15, and whole for tokens. 0 refuses everything.")


@strawberry.input(description="Names a budget.")
class BudgetIdInput:
    budget_id: strawberry.ID = described("The budget to act on.")


@strawberry.type(description="A budget after a change.")
class BudgetPayload:
    budget: Budget = described("The budget as it is now.")


@strawberry.input(description="How long the workspace keeps what is no longer used.")
class SetRetentionInput:
    quiet_days: int | None = described("1 to 36,500 days without a message. Null keeps everything.")


@strawberry.type(description="The workspace's retention after a change.")
class RetentionPayload:
    quiet_days: int | None = described("Null if everything is kept.")
