"""Setting and reading budgets, and refusing new work once one is spent."""

from typing import Annotated

import msgspec
from sqlalchemy import delete, exists, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement
from models.base import new_id
from models.people import MemberStatus, members, workspaces
from models.signals import Changed
from models.usage import ALL, EACH, Budget, BudgetPeriod, BudgetScope, BudgetUnit, budgets
from services.access import ANY_ID, ONE_ID, WORKSPACE, Caller
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.flags import keep_flagged
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.usage.allowances import (
    Allowance,
    allowances_of,
    current_periods,
    exhaustion,
    limits_cost,
    missing_price,
    with_spending,
)

MAX_AMOUNT = 10**15
_TOPIC = "budgets:"
_Cursor = Annotated[str, msgspec.Meta(pattern="^bdg_[0-9a-f]+$")]

_listed = (
    select(with_spending(budgets.c.holder).label("found"))
    .select_from(budgets)
    .where(budgets.c.workspace_id == WORKSPACE)
)
_PAGE = Statement(
    _listed.where(budgets.c.id > ONE_ID).order_by(budgets.c.id).limit(LIMIT),
    lambda record: Allowance.of(record["found"]),
)
_BY_IDS = Statement(_listed.where(budgets.c.id == ANY_ID), _PAGE.read)
_BUDGETED = Statement(
    select(workspaces.c.id).where(exists().where(budgets.c.workspace_id == workspaces.c.id)),
    lambda record: str(record["id"]),
)


async def watch(ctx: Context) -> None:
    """News that comes late lets a message in, and its turn then fails before its first step."""
    await keep_flagged(ctx, ctx.budgeted, _TOPIC, _BUDGETED)


def require_conversations(ctx: Context) -> None:
    if not ctx.settings.conversations:
        message = "Conversations are switched off on this server, by ANTIPHON_CONVERSATIONS."
        raise Refusal(Code.FORBIDDEN, message)


async def require_room(ctx: Context, caller: Caller, model: str | None = None) -> None:
    """Raises BUDGET_EXHAUSTED if the workspace's budget, or the caller's, is spent.

    A call made outside a turn names its `model`, which needs a price under a cost budget.
    """
    require_conversations(ctx)
    if caller.workspace_id not in ctx.budgeted:
        return
    (found,) = (await allowances_of(ctx.db, caller.workspace_id, [caller.member_id])).values()
    if refusal := exhaustion(found):
        raise refusal
    if model and limits_cost(found) and (missing := await missing_price(ctx.catalog, [model])):
        raise Refusal(Code.INVALID_STATE, f"A cost budget applies, and {missing}")


async def list_budgets(
    ctx: Context, caller: Caller, size: int, after: str | None
) -> Page[Allowance]:
    caller.require(Permission.MANAGE_BUDGETS)
    rows = await ctx.db.all(
        _PAGE,
        wanted="" if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", size),
        **caller.scope,
        **current_periods(),
    )
    return forward_page(rows, size, after, lambda row: row.id)


async def budgets_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Allowance]:
    if not caller.may(Permission.MANAGE_BUDGETS):
        return []
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope, **current_periods())


async def list_allowances(ctx: Context, caller: Caller, member_id: str | None) -> list[Allowance]:
    """What the whole workspace spends is not for a host's end users."""
    if member_id not in (None, caller.member_id):
        caller.require(Permission.MANAGE_BUDGETS)
        await require_member(ctx.db, caller, member_id)
    whose = member_id or caller.member_id
    found = (await allowances_of(ctx.db, caller.workspace_id, [whose]))[whose]
    sees_all = caller.may(Permission.READ_MEMBERS) or caller.may(Permission.MANAGE_BUDGETS)
    return sorted((each for each in found if sees_all or each.holder != ALL), key=lambda a: a.id)


async def set_budget(
    ctx: Context,
    caller: Caller,
    scope: BudgetScope,
    member_id: str | None,
    unit: BudgetUnit,
    period: BudgetPeriod,
    amount: float,
) -> Allowance:
    caller.require(Permission.MANAGE_BUDGETS)
    if (scope == BudgetScope.MEMBER) != (member_id is not None):
        raise invalid("memberId", "must be given with the scope MEMBER, and with no other")
    if not 0 <= amount <= MAX_AMOUNT or (unit == BudgetUnit.TOKENS and amount % 1):
        raise invalid("limit", f"must be 0 to {MAX_AMOUNT:,}, and whole for tokens")
    holder = member_id or (ALL if scope == BudgetScope.WORKSPACE else EACH)
    budget = Budget(
        id=new_id("bdg"),
        workspace_id=caller.workspace_id,
        holder=holder,
        unit=unit,
        period=period,
        amount=amount,
    )
    same = ["workspace_id", "holder", "unit", "period"]
    saving = insert(budgets).values(budget.model_dump())
    saving = saving.on_conflict_do_update(index_elements=same, set_={"amount": amount})
    async with ctx.db.transaction() as tx:
        if member_id is not None:
            await require_member(tx, caller, member_id, removed_too=False)
        budget.id = (await tx.run(saving.returning(budgets.c.id)))[0]["id"]
        await _log(tx, caller, "budget.set", budget)
        (stored,) = await tx.all(_BY_IDS, ids=[budget.id], **caller.scope, **current_periods())
    ctx.bus.publish(Changed(_TOPIC + caller.workspace_id))
    return stored


async def delete_budget(ctx: Context, caller: Caller, budget_id: str) -> None:
    caller.require(Permission.MANAGE_BUDGETS)
    this = (budgets.c.id == budget_id) & (budgets.c.workspace_id == caller.workspace_id)
    async with ctx.db.transaction() as tx:
        if not (rows := await tx.run(delete(budgets).where(this).returning(budgets))):
            raise not_found("budget")
        await _log(tx, caller, "budget.deleted", Budget(**rows[0]))


async def require_member(
    db: Queries, caller: Caller, member_id: str | None, *, removed_too: bool = True
) -> None:
    this = (members.c.id == member_id) & (members.c.workspace_id == caller.workspace_id)
    found = await db.run(select(members.c.status).where(this))
    if not found or (found[0]["status"] == MemberStatus.REMOVED and not removed_too):
        raise not_found("member")


async def _log(tx: Queries, caller: Caller, action: str, budget: Budget) -> None:
    detail = {
        "for": {ALL: "WORKSPACE", EACH: "EACH_MEMBER"}.get(budget.holder, budget.holder),
        "limit": f"{budget.amount:.15g}",
        "unit": budget.unit.value,
        "period": budget.period.value,
    }
    await record(tx, caller, action, budget.id, **detail)
