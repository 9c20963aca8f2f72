"""Fields about budgets, usage and retention."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Annotated, Any

import strawberry

from schema.common import Connection, DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Input, about, or_none, page_size
from schema.usage import (
    Allowance,
    Budget,
    BudgetIdInput,
    BudgetPayload,
    RetentionPayload,
    SetBudgetInput,
    SetRetentionInput,
    UsageRow,
)
from services.usage import budgets, retention
from services.usage.reports import Report, UsageGroup, UsageInterval, usage_report

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "bdg": (budgets.budgets_by_id, Budget.of)
}


@strawberry.type
class UsageQueries:
    @strawberry.field(description="The workspace's budgets, oldest first. Needs `budgets:manage`.")
    async def budgets(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Budget]:
        page = await budgets.list_budgets(*acting(info), page_size(first), or_none(after))
        return Connection(page=page, present=Budget.of)

    @strawberry.field(
        description="The budgets that bind a member, at most 8. Guests are not shown the "
        "workspace's."
    )
    async def allowances(
        self,
        info: Info,
        member_id: Annotated[
            strawberry.ID | None, about("By default the caller. Another needs `budgets:manage`.")
        ] = strawberry.UNSET,
    ) -> list[Allowance]:
        found = await budgets.list_allowances(*acting(info), or_none(member_id))
        return [Allowance.of(row) for row in found]

    @strawberry.field(
        description="What model calls used, earliest first. Rows without calls are left out. "
        "Needs `usage:read`, unless `memberId` is the caller."
    )
    async def usage_report(
        self,
        info: Info,
        since: Annotated[date, about("The first day, in UTC.")],
        until: Annotated[date, about("The last day, included. A range has at most 366.")],
        interval: Annotated[UsageInterval, about("The days of one row.")] = UsageInterval.TOTAL,
        group_by: Annotated[UsageGroup | None, about("Splits each interval.")] = strawberry.UNSET,
        member_id: Annotated[strawberry.ID | None, about("Only this member's.")] = strawberry.UNSET,
        largest_first: Annotated[
            bool, about("Orders an interval's rows by tokens. New calls can then move rows.")
        ] = False,
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[UsageRow]:
        group = or_none(group_by)
        report = Report(since, until, interval, group, or_none(member_id), largest_first)
        page = await usage_report(*acting(info), report, page_size(first), or_none(after))
        return Connection(page=page, present=partial(UsageRow.of, group))

    @strawberry.field(description="After how many quiet days sessions are deleted. Null is never.")
    async def retention_days(self, info: Info) -> int | None:
        ctx, caller = acting(info)
        return await retention.retention_days(ctx.db, caller.workspace_id)


@strawberry.type
class UsageMutations:
    @strawberry.mutation(
        description="Makes or changes a budget. What was spent earlier in the period counts. "
        "Needs `budgets:manage`."
    )
    async def set_budget(self, info: Info, input: Input[SetBudgetInput]) -> BudgetPayload:
        whom = input.scope, or_none(input.member_id)
        row = await budgets.set_budget(*acting(info), *whom, input.unit, input.period, input.limit)
        return BudgetPayload(budget=Budget.of(row))

    @strawberry.mutation(description="Deletes a budget. Needs `budgets:manage`.")
    async def delete_budget(self, info: Info, input: Input[BudgetIdInput]) -> DeletePayload:
        await budgets.delete_budget(*acting(info), input.budget_id)
        return DeletePayload(deleted_id=input.budget_id)

    @strawberry.mutation(
        description="Has quiet sessions deleted for good, starting within seconds. Needs "
        "`workspace:manage`."
    )
    async def set_retention(self, info: Info, input: Input[SetRetentionInput]) -> RetentionPayload:
        await retention.set_retention(*acting(info), input.quiet_days)
        return RetentionPayload(quiet_days=input.quiet_days)
