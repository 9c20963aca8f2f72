"""The delivery log: reading it, sending an entry again, and pruning it."""

from datetime import timedelta
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import ColumnElement, Text, bindparam, delete, exists, func, select, update

from infra.database import Database, Statement, as_row
from models.base import ID
from models.deliveries import Delivery, DeliveryStatus, deliveries, endpoints
from models.jobs import DropDeliveries
from services.access import ANY_ID, ONE_ID, Caller, visible_endpoints
from services.context import Context
from services.deliveries.endpoints import existing_endpoint
from services.errors import Code, Refusal, not_found
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch

KEPT_FOR = timedelta(days=7)
PRUNED_AT_ONCE = 2000

_Cursor: Any = Annotated[str, msgspec.Meta(pattern=r"^dlv_\w+$")]
_its_endpoint = endpoints.c.id == deliveries.c.endpoint_id
_BY_IDS = Statement(
    select(deliveries).where(
        deliveries.c.id == ANY_ID, visible_endpoints().where(_its_endpoint).exists()
    ),
    as_row(Delivery),
)


async def deliveries_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Delivery]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def list_deliveries(
    ctx: Context,
    caller: Caller,
    endpoint_id: str,
    status: DeliveryStatus | None,
    first: int,
    after: str | None,
) -> Page[Delivery]:
    """Newest first."""
    await existing_endpoint(ctx, caller, endpoint_id)
    rows = await ctx.db.all(
        _listing(status is not None, after is not None),
        wanted=endpoint_id,
        status=status,
        after_id=None if after is None else read_cursor("after", after, _Cursor),
        page_limit=rows_to_fetch("first", first),
    )
    return forward_page(rows, first, after, lambda delivery: delivery.id)


@cache
def _listing(by_status: bool, paged: bool) -> Statement[Delivery]:
    query = select(deliveries).where(deliveries.c.endpoint_id == ONE_ID)
    if by_status:
        # A range, and in its order, or Postgres walks the whole log to look for a rare status.
        status = bindparam("status", type_=Text)
        query = query.where(deliveries.c.status.between(status, status))
        query = query.order_by(deliveries.c.status.desc())
    if paged:
        query = query.where(deliveries.c.id < bindparam("after_id", type_=ID))
    return Statement(query.order_by(deliveries.c.id.desc()).limit(LIMIT), as_row(Delivery))


async def resend(ctx: Context, caller: Caller, delivery_id: str) -> Delivery:
    """Due at once, with all its retries ahead of it, whatever its status was."""
    if found := await deliveries_by_id(ctx, caller, [delivery_id]):
        if not (await existing_endpoint(ctx, caller, found[0].endpoint_id)).enabled:
            message = "Its endpoint is disabled. Enable that with `updateWebhookEndpoint` first."
            raise Refusal(Code.INVALID_STATE, message)
        this = update(deliveries).where(deliveries.c.id == delivery_id)
        due = this.values(status=DeliveryStatus.PENDING, failures=0, next_attempt_at=func.now())
        if rows := await ctx.db.run(due.returning(deliveries)):
            return Delivery(**rows[0])
    raise not_found("webhook delivery")


async def prune(db: Database) -> None:
    """One that is still being tried stays, however old."""
    being_tried = deliveries.c.next_attempt_at.is_not(None) & exists().where(
        _its_endpoint, endpoints.c.enabled
    )
    is_old = deliveries.c.created_at < func.now() - KEPT_FOR
    await _delete(db, is_old & ~being_tried, deliveries.c.created_at)


async def drop_deliveries(db: Database, job: DropDeliveries) -> None:
    """One that is locked at that moment is left for `prune`."""
    await _delete(db, deliveries.c.endpoint_id == job.endpoint_id, deliveries.c.id)


async def _delete(db: Database, those: ColumnElement[bool], order: ColumnElement[Any]) -> None:
    some = (
        select(deliveries.c.id)
        .where(those)
        .order_by(order)
        .limit(PRUNED_AT_ONCE)
        .with_for_update(skip_locked=True)
        .correlate(None)
    )
    batch = deliveries.c.id == func.any(func.array(some.scalar_subquery()))
    while len(await db.run(delete(deliveries).where(batch).returning(deliveries.c.id))) > 0:
        pass
