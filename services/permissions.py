"""The table of roles, and what each may do."""

from collections.abc import Collection
from enum import StrEnum

from sqlalchemy import ColumnElement, any_, literal, or_

from models.people import Member, MemberStatus, Role, members


class Permission(StrEnum):
    CHAT = "chat"
    READ_MEMBERS = "members:read"
    READ_DEFINITIONS = "definitions:read"
    CREATE_DEFINITIONS = "definitions:create"
    PERSONAL_KEYS = "keys:personal"
    READ_RECORDS = "records:read"
    WRITE_RECORDS = "records:write"
    RECORD_HISTORY = "records:history"
    PERSONAL_SECRETS = "secrets:personal"
    ADD_CONNECTORS = "connectors:add"
    MANAGE_RECORDS = "records:manage"
    READ_SECRETS = "secrets:read"
    WRITE_SECRETS = "secrets:write"
    MANAGE_CONNECTORS = "connectors:manage"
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


MEANINGS = {
    Permission.CHAT: "Holding sessions",
    Permission.READ_MEMBERS: "Reading the lists of members and roles",
    Permission.READ_DEFINITIONS: "Reading instructions, versions, tools, routines and runs",
    Permission.CREATE_DEFINITIONS: "Making agents and routines, and editing one's own",
    Permission.PERSONAL_KEYS: "Managing one's own keys",
    Permission.READ_RECORDS: "Reading the workspace's records and documents, besides one's own",
    Permission.WRITE_RECORDS: "Making, changing and deleting records, documents and comments",
    Permission.RECORD_HISTORY: "Reading who changed what in records",
    Permission.PERSONAL_SECRETS: "Managing one's own variables and logins",
    Permission.ADD_CONNECTORS: "Adding personal connectors, and linking one's own accounts",
    Permission.MANAGE_RECORDS: "Making, changing and deleting object types",
    Permission.READ_SECRETS: "Letting an agent use the workspace's variables and logins",
    Permission.WRITE_SECRETS: "Managing the workspace's variables and logins",
    Permission.MANAGE_CONNECTORS: "Managing the workspace's connectors",
    Permission.EDIT_ANY_DEFINITION: "Editing any agent or routine that is not private",
    Permission.MANAGE_AGENTS: "Managing host tools and webhooks, running routines, arming triggers",
    Permission.MANAGE_MEMBERS: "Adding, changing and removing members, and revoking their keys",
    Permission.MANAGE_BUDGETS: "Setting budgets",
    Permission.READ_USAGE: "Reading everyone's usage, and the metadata of sessions",
    Permission.WORKSPACE_KEYS: "Managing workspace keys",
    Permission.MINT_TOKENS: "Minting access tokens for the host's users",
    Permission.ROUTINE_AUDIENCES: "Having a routine run as each member of an audience",
    Permission.MANAGE_ROLES: "Managing custom roles, and giving them to members",
    Permission.MANAGE_WORKSPACE: "Changing the workspace's settings, and deleting it",
    Permission.AUDIT: "Reading the audit log, and other people's transcripts",
}

_GUEST = frozenset({Permission.CHAT})
_VIEWER = frozenset({Permission.READ_MEMBERS, Permission.READ_DEFINITIONS, Permission.READ_RECORDS})
_MEMBER = (
    _GUEST
    | _VIEWER
    | {
        Permission.CREATE_DEFINITIONS,
        Permission.PERSONAL_KEYS,
        Permission.WRITE_RECORDS,
        Permission.RECORD_HISTORY,
        Permission.PERSONAL_SECRETS,
        Permission.ADD_CONNECTORS,
    }
)
_ADMIN = _MEMBER | {
    Permission.MANAGE_RECORDS,
    Permission.READ_SECRETS,
    Permission.WRITE_SECRETS,
    Permission.MANAGE_CONNECTORS,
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
    return permissions_of_role(member) if member.status == MemberStatus.ACTIVE else frozenset()


def permissions_of_role(member: Member) -> frozenset[Permission]:
    """What they hold whenever they are active."""
    if member.role == Role.CUSTOM:
        return permissions_named(member.custom_permissions or ())
    return ROLES[member.role]


def permissions_named(names: Collection[str]) -> frozenset[Permission]:
    return frozenset(each for each in Permission if each in names)


def token_reaches(minter: frozenset[Permission], member: Member) -> bool:
    """A token acts for nobody who administers, and carries only its minter's rights and chat."""
    held = permissions_of_role(member)
    carried = held - NEVER_BY_TOKEN - {Permission.CHAT}
    return Permission.MINT_TOKENS in minter and held <= _MEMBER and carried <= minter


def member_holds(permission: Permission) -> ColumnElement[bool]:
    """The same in SQL, of a row of `members`."""
    built_in = [members.c.role == role for role, held in ROLES.items() if permission in held]
    custom = literal(str(permission)) == any_(members.c.custom_permissions)
    return (members.c.status == MemberStatus.ACTIVE) & or_(
        *built_in, (members.c.role == Role.CUSTOM) & custom
    )
