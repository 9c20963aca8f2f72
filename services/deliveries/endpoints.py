"""The addresses to which a workspace's events are posted."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, insert, select, update

from infra.database import Queries, Statement, as_row
from infra.jobs import Job, enqueue
from models.base import new_id, now
from models.deliveries import Endpoint, WebhookEvent, endpoints
from models.jobs import DropDeliveries
from models.people import workspaces
from services.access import ANY_ID, ONE_ID, Caller, visible_endpoints
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.outgoing import checked_url
from services.permissions import Permission

MAX_ENDPOINTS = 10
MAX_SIGNATURES = 5
DEFAULT_OVERLAP_SECONDS = 24 * 3600
MAX_OVERLAP_SECONDS = 7 * 24 * 3600


_ALL = Statement(visible_endpoints().order_by(endpoints.c.id), as_row(Endpoint))
_BY_IDS = Statement(visible_endpoints().where(endpoints.c.id == ANY_ID), as_row(Endpoint))
_LOCKED = Statement(
    visible_endpoints().where(endpoints.c.id == ONE_ID).with_for_update(), as_row(Endpoint)
)


async def list_endpoints(ctx: Context, caller: Caller) -> list[Endpoint]:
    caller.require(Permission.MANAGE_AGENTS)
    return await ctx.db.all(_ALL, **caller.scope)


async def endpoints_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Endpoint]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def existing_endpoint(ctx: Context, caller: Caller, endpoint_id: str) -> Endpoint:
    if not (found := await endpoints_by_id(ctx, caller, [endpoint_id])):
        raise not_found("webhook endpoint")
    return found[0]


async def create_endpoint(ctx: Context, caller: Caller, fields: Mapping[str, Any]) -> Endpoint:
    caller.require(Permission.MANAGE_AGENTS)
    values = await _checked(ctx, fields)
    endpoint = Endpoint(id=new_id("whe"), workspace_id=caller.workspace_id, **values)
    ours = select(workspaces.c.id).where(workspaces.c.id == caller.workspace_id)
    async with ctx.db.transaction() as tx:
        await tx.run(ours.with_for_update(key_share=True))  # so that the count stays true
        if len(await tx.all(_ALL, **caller.scope)) >= MAX_ENDPOINTS:
            message = f"A workspace can have {MAX_ENDPOINTS} webhook endpoints. Delete one first."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        await tx.run(insert(endpoints).values(endpoint.model_dump()))
    return endpoint


async def update_endpoint(
    ctx: Context, caller: Caller, endpoint_id: str, fields: Mapping[str, Any]
) -> Endpoint:
    before = await existing_endpoint(ctx, caller, endpoint_id)
    values = await _checked(ctx, fields)
    if values.get("enabled"):
        values["gone_at"] = None
    return await _change(ctx.db, endpoint_id, values) if values else before


async def rotate_secret(
    ctx: Context, caller: Caller, endpoint_id: str, overlap_seconds: int
) -> Endpoint:
    """All that sign now go on, so a rotation that is repeated locks no receiver out."""
    if not 0 <= overlap_seconds <= MAX_OVERLAP_SECONDS:
        raise invalid("overlapSeconds", f"must be 0 to {MAX_OVERLAP_SECONDS:,}")
    async with ctx.db.transaction() as tx:
        if (before := await tx.first(_LOCKED, wanted=endpoint_id, **caller.scope)) is None:
            raise not_found("webhook endpoint")
        kept = before.secret_versions(now())[1 - MAX_SIGNATURES :]
        overlap = timedelta(seconds=overlap_seconds)
        values = {
            "secret_version": before.secret_version + 1,
            "oldest_secret_version": kept[0],
            "overlap_ends_at": now() + overlap if overlap else None,
        }
        return await _change(tx, endpoint_id, values)


async def delete_endpoint(ctx: Context, caller: Caller, endpoint_id: str) -> None:
    await existing_endpoint(ctx, caller, endpoint_id)
    async with ctx.db.transaction() as tx:
        await tx.run(delete(endpoints).where(endpoints.c.id == endpoint_id))
        await enqueue(tx, [Job(DropDeliveries(endpoint_id))])


async def _checked(ctx: Context, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A null is as good as left out."""
    values = {name: value for name, value in fields.items() if value is not None}
    if "events" in values:
        values["events"] = [event for event in WebhookEvent if event in values["events"]]
        if not values["events"]:
            raise invalid("events", "must name at least one event")
    if "url" in values:
        values["url"] = await checked_url(ctx, values["url"])
    return values


async def _change(db: Queries, endpoint_id: str, values: dict[str, Any]) -> Endpoint:
    this = update(endpoints).where(endpoints.c.id == endpoint_id)
    if not (rows := await db.run(this.values(values).returning(endpoints))):
        raise not_found("webhook endpoint")
    return Endpoint(**rows[0])
