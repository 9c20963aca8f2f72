"""API keys, and the first workspace, owner and key."""

import secrets

from sqlalchemy import func, insert, select, update

from infra.database import Database, Queries, Statement, as_row
from infra.errors import StartupError
from models.base import new_id, now
from models.people import Credential, Member, Role, Workspace, credentials, members, workspaces
from models.signals import AccessChanged
from services.access import ANY_ID, Caller, visible_keys
from services.authentication import hash_key
from services.context import Context
from services.errors import Code, Refusal, check_length, not_found
from services.people import add_member
from services.permissions import Permission

MAX_LIVE_KEYS = 100  # for one member, or for the workspace
_SETUP_LOCK = 0x616E7469_00000002

_LIVE = Statement(
    visible_keys().where(credentials.c.revoked_at.is_(None)).order_by(credentials.c.id),
    as_row(Credential),
)
_BY_IDS = Statement(visible_keys().where(credentials.c.id == ANY_ID), as_row(Credential))


async def live_keys(ctx: Context, caller: Caller) -> list[Credential]:
    return await ctx.db.all(_LIVE, **caller.scope)


async def keys_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Credential]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def create_key(
    ctx: Context, caller: Caller, name: str, for_workspace: bool
) -> tuple[Credential, str]:
    member_id = None if for_workspace else caller.person().id
    caller.require(Permission.WORKSPACE_KEYS if for_workspace else Permission.PERSONAL_KEYS)
    ours = select(workspaces.c.id).where(workspaces.c.id == caller.workspace_id)
    async with ctx.db.transaction() as tx:
        await tx.run(ours.with_for_update(key_share=True))  # so that the count stays true
        held = [key for key in await tx.all(_LIVE, **caller.scope) if key.member_id == member_id]
        if len(held) >= MAX_LIVE_KEYS:
            message = f"There are {MAX_LIVE_KEYS} keys already. Revoke one."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        return await issue_key(tx, caller.workspace_id, member_id, name)


async def revoke_key(ctx: Context, caller: Caller, key_id: str) -> Credential:
    if not await keys_by_id(ctx, caller, [key_id]):
        raise not_found("key")
    key = await mark_revoked(ctx.db, key_id)
    ctx.bus.publish(AccessChanged())
    return key


# The rest acts for the operator, who has the database and needs no credential.


async def issue_key(
    db: Queries, workspace_id: str, member_id: str | None, name: str, configured: str | None = None
) -> tuple[Credential, str]:
    check_length("name", name.strip(), 128)
    secret = configured or f"ant_{secrets.token_urlsafe(32)}"
    key = Credential(
        id=new_id("key"),
        workspace_id=workspace_id,
        member_id=member_id,
        name=name.strip(),
        hash=hash_key(secret),
        hint="" if configured else secret[-4:],
        from_settings=configured is not None,
    )
    await db.run(insert(credentials).values(key.model_dump()))
    return key, secret


async def mark_revoked(db: Queries, key_id: str) -> Credential:
    revoked = await db.run(
        update(credentials)
        .where(credentials.c.id == key_id)
        .values(revoked_at=func.coalesce(credentials.c.revoked_at, now()))
        .returning(credentials)
    )
    if not revoked:
        raise not_found("key")
    return Credential(**revoked[0])


async def every_key(db: Queries) -> list[tuple[Credential, str | None]]:
    """Each key with its member's name."""
    rows = await db.run(
        select(credentials, members.c.name.label("holder"))
        .outerjoin(members)
        .order_by(credentials.c.id)
    )
    return [(Credential(**row), row["holder"]) for row in rows]


async def member_by_id(db: Queries, member_id: str) -> Member:
    if not (rows := await db.run(select(members).where(members.c.id == member_id))):
        raise not_found("member")
    return Member(**rows[0])


async def first_owner(db: Database) -> Member:
    """Creates the first workspace and its owner if there is none."""
    async with db.transaction() as tx:
        return await _first_owner(tx)


async def bootstrap(db: Database, configured: str | None) -> str | None:
    """See that the first owner has a key. Returns one made now, which is never shown again."""
    async with db.transaction() as tx:
        owner = await _first_owner(tx)
        if configured:
            await _adopt_configured_key(tx, owner, configured.strip())
        elif not await tx.run(select(credentials.c.id).limit(1)):
            return (await issue_key(tx, owner.workspace_id, owner.id, "First key"))[1]
    return None


async def _first_owner(tx: Queries) -> Member:
    await tx.run(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
    owners = select(members).where(members.c.role == Role.OWNER).order_by(members.c.id).limit(1)
    if found := await tx.run(owners):
        return Member(**found[0])
    workspace = Workspace(id=new_id("wsp"), name="Default")
    await tx.run(insert(workspaces).values(workspace.model_dump()))
    return await add_member(tx, workspace.id, "Owner", Role.OWNER)


async def _adopt_configured_key(tx: Queries, owner: Member, secret: str) -> None:
    """A changed setting replaces the key that it held before."""
    if known := await tx.run(select(credentials).where(credentials.c.hash == hash_key(secret))):
        if known[0]["revoked_at"]:
            raise StartupError("ANTIPHON_BOOTSTRAP_KEY has been revoked. Change it, or unset it.")
        return
    earlier = credentials.c.from_settings & credentials.c.revoked_at.is_(None)
    await tx.run(update(credentials).where(earlier).values(revoked_at=now()))
    await issue_key(tx, owner.workspace_id, owner.id, "ANTIPHON_BOOTSTRAP_KEY", secret)
