"""Custom roles: named sets of permissions, which each holder's row has a copy of."""

from sqlalchemy import Boolean, bindparam, delete, insert, select, update

from infra.database import Queries, Statement, as_row
from models.base import new_id
from models.people import CustomRole, custom_roles, members
from services.access import ANY_ID, CALLER, WORKSPACE, Caller
from services.administering import administering, require_authority, rights_changed
from services.audit.recording import record
from services.context import Context
from services.errors import Code, Refusal, invalid, not_found
from services.people import checked_name
from services.permissions import ROLES, Permission, permissions_named

MAX_CUSTOM_ROLES = 100

_own = select(members.c.custom_role_id).where(members.c.id == CALLER).scalar_subquery()
_visible = select(custom_roles).where(
    custom_roles.c.workspace_id == WORKSPACE,
    bindparam("reads_roles", type_=Boolean) | (custom_roles.c.id == _own),
)
_ALL = Statement(_visible.order_by(custom_roles.c.id), as_row(CustomRole))
_BY_IDS = Statement(_visible.where(custom_roles.c.id == ANY_ID), as_row(CustomRole))


def _reads_roles(caller: Caller) -> bool:
    return caller.may(Permission.READ_MEMBERS) or caller.may(Permission.MANAGE_ROLES)


async def custom_roles_of(db: Queries, caller: Caller) -> list[CustomRole]:
    if not _reads_roles(caller):
        caller.require(Permission.READ_MEMBERS)
    return await db.all(_ALL, reads_roles=True, **caller.scope)


async def custom_roles_by_id(ctx: Context, caller: Caller, ids: list[str]) -> list[CustomRole]:
    return await ctx.db.all(_BY_IDS, ids=ids, reads_roles=_reads_roles(caller), **caller.scope)


async def custom_role_in(tx: Queries, caller: Caller, role_id: str) -> CustomRole:
    """For a caller who means to give, change or delete it."""
    role = await tx.first(_BY_IDS, ids=[role_id], reads_roles=_reads_roles(caller), **caller.scope)
    if role is None:
        raise not_found("role")
    caller.require(Permission.MANAGE_ROLES)
    require_authority(caller, permissions_named(role.permissions), "The role has")
    return role


async def create_role(
    ctx: Context, caller: Caller, name: str, permissions: list[str]
) -> CustomRole:
    async with administering(ctx, caller) as (tx, caller):
        caller.require(Permission.MANAGE_ROLES)
        others = await custom_roles_of(tx, caller)
        if len(others) >= MAX_CUSTOM_ROLES:
            message = f"There are {MAX_CUSTOM_ROLES} custom roles already. Delete one."
            raise Refusal(Code.LIMIT_EXCEEDED, message)
        role = CustomRole(
            id=new_id("rol"),
            workspace_id=caller.workspace_id,
            name=_free_name(name, others),
            permissions=_grantable(caller, permissions),
        )
        await tx.run(insert(custom_roles).values(role.model_dump()))
        await _record(tx, caller, "role.created", role)
    return role


async def update_role(
    ctx: Context, caller: Caller, role_id: str, name: str | None, permissions: list[str] | None
) -> CustomRole:
    async with administering(ctx, caller) as (tx, caller):
        before = await custom_role_in(tx, caller, role_id)
        role = before.model_copy()
        if name is not None:
            others = [each for each in await custom_roles_of(tx, caller) if each.id != role_id]
            role.name = _free_name(name, others)
        if permissions is not None:
            role.permissions = _grantable(caller, permissions)
        if role != before:
            this_role = update(custom_roles).where(custom_roles.c.id == role_id)
            await tx.run(this_role.values(name=role.name, permissions=role.permissions))
            await _record(tx, caller, "role.changed", role)
        if role.permissions != before.permissions:
            holders = update(members).where(members.c.custom_role_id == role_id)
            copy = holders.values(custom_permissions=role.permissions).returning(members.c.id)
            await rights_changed(tx, caller, [row["id"] for row in await tx.run(copy)])
    return role


async def delete_role(ctx: Context, caller: Caller, role_id: str) -> None:
    async with administering(ctx, caller) as (tx, caller):
        role = await custom_role_in(tx, caller, role_id)
        if await tx.run(select(members.c.id).where(members.c.custom_role_id == role_id).limit(1)):
            raise Refusal(Code.INVALID_STATE, "Members have this role. Give them another first.")
        await tx.run(delete(custom_roles).where(custom_roles.c.id == role_id))
        await _record(tx, caller, "role.deleted", role)


def _free_name(name: str, others: list[CustomRole]) -> str:
    name = checked_name(name)
    if name.casefold() in {each.casefold() for each in (*ROLES, *(role.name for role in others))}:
        raise Refusal(Code.CONFLICT, "Another role has this name.", field="name")
    return name


def _grantable(caller: Caller, names: list[str]) -> list[str]:
    permissions = permissions_named(names)
    if len(permissions) < len(set(names)):
        raise invalid("permissions", "must hold only names from `roles.permissions`")
    require_authority(caller, permissions, "The role would have")
    return sorted(map(str, permissions))


async def _record(tx: Queries, caller: Caller, action: str, role: CustomRole) -> None:
    await record(
        tx, caller, action, role.id, name=role.name, permissions=" ".join(role.permissions)
    )
