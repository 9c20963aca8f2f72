"""API keys, and the first workspace, owner and key."""

import secrets

import structlog
from sqlalchemy import ColumnElement, func, insert, select, update

from infra.database import Database, Queries, Record, Statement, as_row
from infra.errors import StartupError
from models.base import new_id, now
from models.people import (
    Credential,
    Member,
    MemberStatus,
    Role,
    Workspace,
    credentials,
    members,
    workspaces,
)
from services.access import ANY_ID, CALLER, ONE_ID, Caller, visible_keys
from services.administering import (
    administering,
    as_operator,
    lock_workspace,
    require_all,
    require_authority,
)
from services.audit.recording import record
from services.authentication import hash_key
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.people import add_member, checked_name
from services.permissions import WORKSPACE_KEY, Permission, permissions_of, permissions_of_role

log = structlog.get_logger()

MAX_LIVE_KEYS = 100  # for one member, or for the workspace
_SETUP_LOCK = 0x616E7469_00000002

_live = visible_keys().where(credentials.c.revoked_at.is_(None))
_OWN = Statement(  # with OR, Postgres would read every key
    _live.where(credentials.c.member_id == CALLER)
    .union_all(_live.where(credentials.c.member_id.is_(None)))
    .order_by(credentials.c.id),
    as_row(Credential),
)
_OF_MEMBER = Statement(
    _live.where(credentials.c.member_id == ONE_ID).order_by(credentials.c.id), as_row(Credential)
)
_BY_IDS = Statement(visible_keys().where(credentials.c.id == ANY_ID), as_row(Credential))


async def live_keys(ctx: Context, caller: Caller, member_id: str | None) -> list[Credential]:
    """That member's, or else the caller's own and the workspace's."""
    statement = _OWN if member_id is None else _OF_MEMBER
    return await ctx.db.all(statement, wanted=member_id, **caller.scope)


async def keys_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[Credential]:
    return await ctx.db.all(_BY_IDS, ids=ids, **caller.scope)


async def create_key(
    ctx: Context, caller: Caller, name: str, for_workspace: bool
) -> tuple[Credential, str]:
    async with administering(ctx, caller) as (tx, caller):
        member = None if for_workspace else caller.person()
        caller.require(Permission.PERSONAL_KEYS if member else Permission.WORKSPACE_KEYS)
        member_id = member.id if member else None
        held = [key for key in await tx.all(_OWN, **caller.scope) if key.member_id == member_id]
        if len(held) >= MAX_LIVE_KEYS:
            message = f"There are {MAX_LIVE_KEYS} keys already. Revoke one."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        return await grant_key(tx, caller, member, name)


async def grant_key(
    tx: Queries, caller: Caller, member: Member | None, name: str
) -> tuple[Credential, str]:
    if caller.expires_at:
        raise Refusal(Code.FORBIDDEN, "A token cannot make a key. Use a key.")
    require_all(caller, permissions_of(member) if member else WORKSPACE_KEY, "The key would hold")
    return await issue_recorded(tx, caller, member, name)


async def issue_recorded(
    tx: Queries, by: Caller, member: Member | None, name: str
) -> tuple[Credential, str]:
    key, secret = await issue_key(tx, by.workspace_id, member.id if member else None, name)
    await record(tx, by, "key.created", key.id, holder=key.member_id or key.workspace_id)
    return key, secret


async def revoke_key(ctx: Context, caller: Caller, key_id: str) -> Credential:
    async with administering(ctx, caller) as (tx, caller):
        if (key := await tx.first(_BY_IDS, ids=[key_id], **caller.scope)) is None:
            raise not_found("key")
        if key.member_id and key.member_id != caller.member_id:
            holder = await member_by_id(tx, key.member_id)
            require_authority(caller, permissions_of_role(holder), "Its holder has")
        revoked = await revoke_where(tx, caller, credentials.c.id == key_id)
    return revoked[0] if revoked else key


async def revoke_where(tx: Queries, by: Caller, which: ColumnElement[bool]) -> list[Credential]:
    """Returns those that were live."""
    live = update(credentials).where(which, credentials.c.revoked_at.is_(None))
    rows = await tx.run(live.values(revoked_at=now()).returning(credentials))
    revoked = [Credential(**row) for row in rows]
    for key in revoked:
        await record(tx, by, "key.revoked", key.id, holder=key.member_id or key.workspace_id)
    return revoked


# The rest acts for the operator, who has the database and needs no credential.


async def issue_key(
    db: Queries, workspace_id: str, member_id: str | None, name: str, configured: str | None = None
) -> tuple[Credential, str]:
    secret = configured or f"ant_{secrets.token_urlsafe(32)}"
    key = Credential(
        id=new_id("key"),
        workspace_id=workspace_id,
        member_id=member_id,
        name=checked_name(name),
        hash=hash_key(secret),
        hint="" if configured else secret[-4:],
        from_settings=configured is not None,
    )
    await db.run(insert(credentials).values(key.model_dump()))
    return key, secret


async def mark_revoked(db: Database, key_id: str) -> None:
    this_key = credentials.c.id == key_id
    async with db.transaction() as tx:
        if not (found := await tx.run(select(credentials.c.workspace_id).where(this_key))):
            raise not_found("key")
        await lock_workspace(tx, found[0]["workspace_id"])
        await revoke_where(tx, as_operator(found[0]["workspace_id"]), this_key)


async def every_key(db: Queries) -> list[Record]:
    """Each key, with its member's name as `holder`."""
    return await db.run(
        select(credentials, members.c.name.label("holder"))
        .outerjoin_from(credentials, members)
        .order_by(credentials.c.workspace_id, credentials.c.id)
    )


async def member_by_id(db: Queries, member_id: str) -> Member:
    if not (rows := await db.run(select(members).where(members.c.id == member_id))):
        raise not_found("member")
    return Member(**rows[0])


async def first_owner(db: Database) -> Member:
    """Of the oldest workspace. Creates one if there is none."""
    async with db.transaction() as tx:
        found = await _live_workspaces(tx)
        return await owner_of(tx, (found[0] if found else await _make_home(tx)).id)


async def owner_of(tx: Queries, workspace_id: str) -> Member:
    """The longest-standing active owner. Adds one to a workspace that has none."""
    owners = select(members).where(
        members.c.workspace_id == workspace_id,
        members.c.role == Role.OWNER,
        members.c.status == MemberStatus.ACTIVE,
    )
    if found := await tx.run(owners.order_by(members.c.id).limit(1)):
        return Member(**found[0])
    return await add_member(tx, workspace_id, "Owner", Role.OWNER)


async def bootstrap(db: Database, configured: str | None) -> str | None:
    """See that the first owner has a key. Returns one made now, which is never shown again."""
    async with db.transaction() as tx:
        found = await _live_workspaces(tx)
        home = next((each for each in found if each.is_home), None)
        if configured:
            await _adopt_configured_key(tx, home, configured.strip())
        elif home or not found:
            home = home or await _make_home(tx)
            its_keys = select(credentials.c.id).where(credentials.c.workspace_id == home.id)
            if not await tx.run(its_keys.limit(1)):
                owner = await owner_of(tx, home.id)
                return (await issue_key(tx, home.id, owner.id, "First key"))[1]
    return None


async def _live_workspaces(tx: Queries) -> list[Workspace]:
    await tx.run(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
    live = select(workspaces).where(workspaces.c.deleted_at.is_(None))
    return [Workspace(**row) for row in await tx.run(live.order_by(workspaces.c.id))]


async def _make_home(tx: Queries) -> Workspace:
    workspace = Workspace(id=new_id("wsp"), name="Default", is_home=True)
    await tx.run(insert(workspaces).values(workspace.model_dump()))
    return workspace


async def _adopt_configured_key(tx: Queries, home: Workspace | None, secret: str) -> None:
    """A changed setting replaces the key that it held before."""
    same = select(credentials.c.revoked_at, members.c.status).outerjoin_from(credentials, members)
    if known := await tx.run(same.where(credentials.c.hash == hash_key(secret))):
        if known[0]["status"] in (MemberStatus.SUSPENDED, MemberStatus.REMOVED):
            log.warning("ANTIPHON_BOOTSTRAP_KEY does not work, since its member is not active")
        elif known[0]["revoked_at"]:
            raise StartupError("ANTIPHON_BOOTSTRAP_KEY has been revoked. Change it, or unset it.")
        return
    earlier = credentials.c.from_settings & credentials.c.revoked_at.is_(None)
    await tx.run(update(credentials).where(earlier).values(revoked_at=now()))
    owner = await owner_of(tx, (home or await _make_home(tx)).id)
    await issue_key(tx, owner.workspace_id, owner.id, "ANTIPHON_BOOTSTRAP_KEY", secret)
