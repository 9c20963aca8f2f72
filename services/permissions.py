"""The table of roles, and what each may do."""

from enum import StrEnum

from sqlalchemy import ColumnElement, any_, literal, or_

from models.people import Member, MemberStatus, Role, members


class Permission(StrEnum):
    CHAT = "chat"
    READ_MEMBERS = "members:read"
    READ_DEFINITIONS = "definitions:read"
    CREATE_DEFINITIONS = "definitions:create"
    PERSONAL_KEYS = "keys:personal"
    EDIT_ANY_DEFINITION = "definitions:edit"
    MANAGE_AGENTS = "agents:manage"
    MANAGE_MEMBERS = "members:manage"
    MANAGE_BUDGETS = "budgets:manage"
    READ_USAGE = "usage:read"
    WORKSPACE_KEYS = "keys:workspace"
    MINT_TOKENS = "tokens:mint"
    ROUTINE_AUDIENCES = "routine-audiences"
    MANAGE_ROLES = "roles:manage"
    MANAGE_WORKSPACE = "workspace:manage"
    AUDIT = "audit"


_GUEST = frozenset({Permission.CHAT})
_VIEWER = frozenset({Permission.READ_MEMBERS, Permission.READ_DEFINITIONS})
_MEMBER = _GUEST | _VIEWER | {Permission.CREATE_DEFINITIONS, Permission.PERSONAL_KEYS}
_ADMIN = _MEMBER | {
    Permission.EDIT_ANY_DEFINITION,
    Permission.MANAGE_AGENTS,
    Permission.MANAGE_MEMBERS,
    Permission.MANAGE_BUDGETS,
    Permission.READ_USAGE,
    Permission.WORKSPACE_KEYS,
    Permission.MINT_TOKENS,
}
_OWNER = _ADMIN | {
    Permission.ROUTINE_AUDIENCES,
    Permission.MANAGE_ROLES,
    Permission.MANAGE_WORKSPACE,
}
ROLES = {
    Role.GUEST: _GUEST,
    Role.VIEWER: _VIEWER,
    Role.MEMBER: _MEMBER,
    Role.ADMIN: _ADMIN,
    Role.OWNER: _OWNER,
}
WORKSPACE_KEY = _ADMIN - {Permission.CHAT, Permission.PERSONAL_KEYS}
NEVER_BY_TOKEN = {Permission.MINT_TOKENS, Permission.PERSONAL_KEYS, Permission.WORKSPACE_KEYS}


def permissions_of(member: Member) -> frozenset[Permission]:
    if member.status != MemberStatus.ACTIVE:
        return frozenset()
    if member.role == Role.CUSTOM:
        return frozenset(each for each in Permission if each in (member.custom_permissions or ()))
    return ROLES[member.role]


def member_holds(permission: Permission) -> ColumnElement[bool]:
    """The same in SQL, of a row of `members`."""
    built_in = [members.c.role == role for role, held in ROLES.items() if permission in held]
    custom = literal(str(permission)) == any_(members.c.custom_permissions)
    return (members.c.status == MemberStatus.ACTIVE) & or_(
        *built_in, (members.c.role == Role.CUSTOM) & custom
    )
