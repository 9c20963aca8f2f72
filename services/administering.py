"""What every change to members, roles and keys goes through: one lock, and one limit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import ARRAY, any_, literal, select, update

from infra.database import Queries
from models.audit import audit_log
from models.base import ID, now
from models.people import Member, Role, Workspace, credentials, members, workspaces
from models.signals import AccessChanged
from models.triggers import triggers
from services.access import Caller
from services.authentication import unauthenticated
from services.context import Context
from services.errors import Code, Refusal
from services.permissions import ROLES, Permission, permissions_of
from services.trigger_authors import recheck_author

MAX_TOKEN_SECONDS = 86_400
MINTED = "token.minted"


@asynccontextmanager
async def administering(ctx: Context, caller: Caller) -> AsyncIterator[tuple[Queries, Caller]]:
    """Locks the workspace, and yields the caller without the rights that they have just lost."""
    async with ctx.db.transaction() as tx:
        workspace = await lock_workspace(tx, caller.workspace_id)
        revoked = select(credentials.c.id).where(
            credentials.c.id == caller.credential_id, credentials.c.revoked_at.is_not(None)
        )
        if workspace is None or workspace.deleted_at or await tx.run(revoked):
            raise unauthenticated("The credential is no longer valid.")
        if caller.member:
            (row,) = await tx.run(select(members).where(members.c.id == caller.member.id))
            member = Member(**row)
            held = caller.permissions & permissions_of(member)
            caller = replace(caller, member=member, permissions=held)
        yield tx, caller
    ctx.bus.publish(AccessChanged())


async def lock_workspace(tx: Queries, workspace_id: str) -> Workspace | None:
    ours = select(workspaces).where(workspaces.c.id == workspace_id)
    found = await tx.run(ours.with_for_update(key_share=True))
    return Workspace(**found[0]) if found else None


async def rights_changed(tx: Queries, by: Caller, member_ids: list[str]) -> None:
    """Ends these members' streams and those of their tokens, and takes back their triggers."""
    changed = any_(literal(member_ids, ARRAY(ID)))
    # Tokens are not stored, so only the log knows for whom these members have minted any.
    by_token = select(audit_log.c.target_id).where(
        audit_log.c.workspace_id == by.workspace_id,
        audit_log.c.action == MINTED,
        audit_log.c.actor_id == changed,
        audit_log.c.created_at > now() - timedelta(seconds=MAX_TOKEN_SECONDS),
    )
    for touched in (members.c.id == changed, members.c.id.in_(by_token)):
        theirs = update(members).where(touched)
        await tx.run(theirs.values(rights_version=members.c.rights_version + 1))
    authors = select(triggers.c.author_id).where(triggers.c.author_id == changed).distinct()
    for author in await tx.run(authors):
        await recheck_author(tx, author["author_id"], by.member_id)


def as_operator(workspace_id: str) -> Caller:
    """For the audit log, where the command line is no person and has no credential."""
    return Caller(workspace_id, None, frozenset(), credential_id="")


def require_all(caller: Caller, permissions: frozenset[Permission], why: str) -> None:
    """A workspace key cannot chat, and still looks after those who only work here."""
    if caller.member is None and permissions <= ROLES[Role.MEMBER]:
        return
    if missing := sorted(permissions - caller.permissions):
        names = ", ".join(f"`{each}`" for each in missing)
        raise Refusal(Code.FORBIDDEN, f"{why} permissions that you lack: {names}.")


def require_authority(caller: Caller, permissions: frozenset[Permission], why: str) -> None:
    """To give these, or change one who holds them. No built-in role holds `audit` to pass on."""
    if caller.may(Permission.MANAGE_ROLES):
        permissions -= {Permission.AUDIT}
    require_all(caller, permissions, why)
