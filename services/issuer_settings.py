"""Setting, reading and removing a workspace's OIDC issuer."""

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Statement, as_row
from models.base import new_id
from models.issuers import Issuer, issuers
from models.people import Role, workspaces
from models.signals import AccessChanged
from services.access import WORKSPACE, Caller
from services.administering import lock_workspace
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid
from services.issuer_keys import NoKeys, checked_address, fetch_keys
from services.permissions import ROLES, WORKSPACE_KEY, Permission

# Whoever chooses the issuer can sign in as any MEMBER, which must gain them no right.
_TO_MINT_FOR_MEMBERS = (ROLES[Role.MEMBER] & WORKSPACE_KEY) | {Permission.MINT_TOKENS}
_OWN = Statement(select(issuers).where(issuers.c.workspace_id == WORKSPACE), as_row(Issuer))
_REMOVE = Statement(
    delete(issuers).where(issuers.c.workspace_id == WORKSPACE).returning(issuers), as_row(Issuer)
)


async def issuer_of(ctx: Context, caller: Caller) -> Issuer | None:
    caller.require(Permission.MANAGE_WORKSPACE)
    return await ctx.db.first(_OWN, **caller.scope)


async def issuers_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Issuer]:
    found = await issuer_of(ctx, caller) if caller.may(Permission.MANAGE_WORKSPACE) else None
    return [found] if found and found.id in ids else []


async def set_issuer(
    ctx: Context,
    caller: Caller,
    issuer: str,
    audience: str,
    jwks_url: str | None,
    admits_unknown: bool,
) -> Issuer:
    caller.require(Permission.MANAGE_WORKSPACE)
    for permission in sorted(_TO_MINT_FOR_MEMBERS):
        caller.require(permission)
    row = Issuer(
        id=new_id("iss"),
        workspace_id=caller.workspace_id,
        issuer=issuer.strip(),
        audience=audience.strip(),
        jwks_url=jwks_url and jwks_url.strip(),
        admits_unknown=admits_unknown,
    )
    await _check(ctx, row)
    async with ctx.db.transaction() as db:
        await lock_workspace(db, row.workspace_id)  # one change at a time
        gone = select(workspaces.c.id).where(workspaces.c.deleted_at.is_not(None))
        whose = issuers.c.workspace_id
        await db.run(delete(issuers).where((whose == row.workspace_id) | whose.in_(gone)))
        adding = insert(issuers).values(row.model_dump()).on_conflict_do_nothing()
        if not await db.run(adding.returning(issuers.c.id)):
            message = "Another workspace has this issuer and audience. Use another audience."
            raise Refusal(Code.CONFLICT, message, field="audience")
        await record(db, caller, "issuer.set", row.id, **_detail(row))
    ctx.bus.publish(AccessChanged())
    return row


async def remove_issuer(ctx: Context, caller: Caller) -> Issuer:
    caller.require(Permission.MANAGE_WORKSPACE)
    async with ctx.db.transaction() as db:
        row = await db.first(_REMOVE, **caller.scope)
        if row is None:
            raise Refusal(Code.NOT_FOUND, "The workspace has no OIDC issuer.")
        await record(db, caller, "issuer.removed", row.id, **_detail(row))
    ctx.bus.publish(AccessChanged())
    return row


async def _check(ctx: Context, row: Issuer) -> None:
    check_length("issuer", row.issuer, 400)  # together they must fit an index entry
    check_length("audience", row.audience, 256)
    field, address = ("issuer", row.issuer) if row.jwks_url is None else ("jwksUrl", row.jwks_url)
    await checked_address(ctx, field, address)
    try:
        if not await fetch_keys(ctx, row):
            raise NoKeys("the key set has no public key for signatures")
    except NoKeys as error:
        raise invalid(field, f"leads to no keys: {error}") from None


def _detail(row: Issuer) -> dict[str, str]:
    return {
        "issuer": row.issuer,
        "audience": row.audience,
        "admitsUnknown": str(row.admits_unknown).lower(),
    } | ({"jwksUrl": row.jwks_url} if row.jwks_url else {})
