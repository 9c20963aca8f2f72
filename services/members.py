"""Adding, changing, suspending and removing the members of a workspace."""

from collections.abc import Mapping
from typing import Any

import asyncpg
from sqlalchemy import delete, insert, select, update

from infra.database import Queries, Statement, as_row
from infra.jobs import Job, enqueue
from models.base import new_id
from models.integrations import linked_accounts
from models.jobs import LeaveSessions
from models.mcp import mcp_servers
from models.people import Member, MemberStatus, Role, credentials, members
from services import keys
from services.access import ONE_ID, Caller, visible_members
from services.administering import administering, require_authority, rights_changed
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.memory.access import forget
from services.people import check_external_id, checked_name
from services.permissions import Permission, permissions_of_role, token_reaches
from services.roles import custom_role_in
from services.secrets.lifecycle import drop_secrets

_ONE = Statement(visible_members().where(members.c.id == ONE_ID), as_row(Member))
_ACTIONS = {
    MemberStatus.ACTIVE: "member.reinstated",
    MemberStatus.SUSPENDED: "member.suspended",
    MemberStatus.REMOVED: "member.removed",
}


async def add_member(
    ctx: Context, caller: Caller, fields: Mapping[str, Any], with_key: bool
) -> tuple[Member, str | None]:
    """`fields` has `name`, and may have `role`, `custom_role_id` and `external_id`."""
    async with administering(ctx, caller) as (tx, caller):
        caller.require(Permission.MANAGE_MEMBERS)
        name = checked_name(fields["name"])
        member = Member(
            id=new_id("mem"), workspace_id=caller.workspace_id, name=name, role=Role.MEMBER
        )
        await _choose_role(tx, caller, member, fields)
        require_authority(caller, permissions_of_role(member), "The role has")
        await tx.run(insert(members).values(member.model_dump()))
        await record(tx, caller, "member.added", member.id, role=_role_of(member))
        if (external_id := fields.get("external_id")) is not None:
            if with_key:  # the key opens the sessions of whoever later comes by this id
                _require_reach(caller, member)
            await link(tx, caller, member, external_id)
        secret = (await keys.grant_key(tx, caller, member, "First key"))[1] if with_key else None
    return member, secret


async def update_member(
    ctx: Context, caller: Caller, member_id: str, fields: Mapping[str, Any]
) -> Member:
    """A removed member can only be renamed, which takes their name out of transcripts."""
    async with administering(ctx, caller) as (tx, caller):
        before = await _changeable(tx, caller, member_id)
        member = before.model_copy()
        await _choose_role(tx, caller, member, fields)
        external_id = fields.get("external_id", before.external_id)
        if member != before or external_id != before.external_id:
            _require_present(before)
        if member != before:
            require_authority(caller, permissions_of_role(member), "The role has")
            await _store_rights(tx, caller, before, member)
            roles = {"role": _role_of(member), "before": _role_of(before)}
            await record(tx, caller, "member.role_changed", member.id, **roles)
        if external_id != before.external_id:
            if external_id is not None and member.id != caller.member_id:
                await _require_no_borrowing(tx, caller, before, member)
            await link(tx, caller, member, external_id)
        if fields.get("name") is not None and (name := checked_name(fields["name"])) != member.name:
            member.name = name
            await tx.run(update(members).where(members.c.id == member.id).values(name=name))
            await record(tx, caller, "member.renamed", member.id)
    return member


async def set_status(ctx: Context, caller: Caller, member_id: str, status: MemberStatus) -> Member:
    async with administering(ctx, caller) as (tx, caller):
        before = await _changeable(tx, caller, member_id)
        if before.status == status:
            return before
        _require_present(before)
        member = before.model_copy(update={"status": status})
        if status == MemberStatus.REMOVED:
            member.role, member.custom_role_id, member.custom_permissions = Role.GUEST, None, None
            member.external_id = member.email = None
            await keys.revoke_where(tx, caller, credentials.c.member_id == member.id)
            await drop_secrets(tx, member.workspace_id, member.id)
            await forget(tx, member.id)
            await tx.run(delete(mcp_servers).where(mcp_servers.c.owner_id == member.id))
            await tx.run(delete(linked_accounts).where(linked_accounts.c.member_id == member.id))
            await enqueue(tx, [Job(LeaveSessions(member.id))])
        await _store_rights(tx, caller, before, member)
        await record(tx, caller, _ACTIONS[status], member.id, role=_role_of(before))
    return member


async def link(tx: Queries, by: Caller, member: Member, external_id: str | None) -> None:
    """Set the external id. What was opened under the earlier one ends."""
    if external_id is not None:
        check_external_id(external_id)
    version = members.c.rights_version + int(member.external_id is not None)
    theirs = update(members).where(members.c.id == member.id)
    try:
        await tx.run(theirs.values(external_id=external_id, rights_version=version))
    except asyncpg.UniqueViolationError:
        message = "Another member has this external id."
        raise Refusal(Code.CONFLICT, message, field="externalId") from None
    member.external_id = external_id
    await record(tx, by, "member.linked" if external_id else "member.unlinked", member.id)


async def _changeable(tx: Queries, caller: Caller, member_id: str) -> Member:
    scope = caller.scope | {"reads_members": True}
    seen = scope if caller.may(Permission.MANAGE_MEMBERS) else caller.scope
    if (member := await tx.first(_ONE, wanted=member_id, **seen)) is None:
        raise not_found("member")
    caller.require(Permission.MANAGE_MEMBERS)
    require_authority(caller, permissions_of_role(member), "This member has")
    return member


async def _choose_role(
    tx: Queries, caller: Caller, member: Member, fields: Mapping[str, Any]
) -> None:
    role, custom_id = fields.get("role"), fields.get("custom_role_id")
    if custom_id is None:
        if role == Role.CUSTOM and member.role != Role.CUSTOM:
            raise invalid("customRoleId", "must name the custom role")
        if role is not None and role != Role.CUSTOM:
            member.role, member.custom_role_id, member.custom_permissions = role, None, None
    elif role not in (None, Role.CUSTOM):
        raise invalid("role", "must be CUSTOM, or left out, when `customRoleId` is given")
    elif custom_id != member.custom_role_id:
        caller.require(Permission.MANAGE_ROLES)
        custom = await custom_role_in(tx, caller, custom_id)
        member.role, member.custom_role_id = Role.CUSTOM, custom.id
        member.custom_permissions = custom.permissions


async def _store_rights(tx: Queries, by: Caller, before: Member, member: Member) -> None:
    changed = {name: value for name, value in member if value != getattr(before, name)}
    await tx.run(update(members).where(members.c.id == member.id).values(changed))
    if before.role == Role.OWNER:
        owners = select(members.c.id).where(
            members.c.workspace_id == member.workspace_id,
            members.c.role == Role.OWNER,
            members.c.status == MemberStatus.ACTIVE,
        )
        if not await tx.run(owners.limit(1)):
            message = "This is the last active owner. Make another owner first."
            raise Refusal(Code.INVALID_STATE, message)
    await rights_changed(tx, by, [member.id])


async def _require_no_borrowing(tx: Queries, caller: Caller, before: Member, after: Member) -> None:
    """Whoever chooses an external id can come in by it, so it must open nobody new to them."""
    _require_reach(caller, before)
    _require_reach(caller, after)
    their_keys = select(credentials.c.id).where(credentials.c.member_id == before.id)
    if before.external_id is None and await tx.run(their_keys.limit(1)):
        raise Refusal(
            Code.FORBIDDEN,
            "A first external id would open this member's sessions to tokens. "
            "The operator can set it with `antiphon workspaces link`.",
        )


def _require_reach(caller: Caller, member: Member) -> None:
    if not token_reaches(caller.permissions, member):
        message = "This `externalId` is only for a member whose tokens you could mint."
        raise Refusal(Code.FORBIDDEN, message)


def _require_present(member: Member) -> None:
    if member.status == MemberStatus.REMOVED:
        raise Refusal(Code.INVALID_STATE, "This member has been removed. Add them again.")


def _role_of(member: Member) -> str:
    return member.custom_role_id or member.role
