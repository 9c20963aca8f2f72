"""Workspaces, their members, and the keys that they call with."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ARRAY, Index, LargeBinary, Text, text

from models.base import ID, INSTANT, Row, column, now, table_of


class Role(StrEnum):
    GUEST = "GUEST"
    VIEWER = "VIEWER"
    MEMBER = "MEMBER"
    ADMIN = "ADMIN"
    OWNER = "OWNER"
    CUSTOM = "CUSTOM"


class MemberStatus(StrEnum):
    ACTIVE = "ACTIVE"
    SUSPENDED = "SUSPENDED"
    REMOVED = "REMOVED"  # the row stays, since transcripts name them


class Workspace(Row):
    id: str = column(ID, primary_key=True)
    name: str = column(Text)
    default_agent_id: str | None = column(ID, None)
    tools_version: int = 0  # raised by every change to its host tools
    is_home: bool = False  # made by a first start; the only one that the bootstrap key may open
    created_at: datetime = column(INSTANT, now)
    deleted_at: datetime | None = column(INSTANT, None)  # the row goes last, after all it holds


class CustomRole(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id")
    name: str = column(Text)
    permissions: list[str] = column(ARRAY(Text))
    created_at: datetime = column(INSTANT, now)


class Member(Row):
    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id")
    name: str = column(Text)
    external_id: str | None = column(Text, None)
    role: Role = column(Text)
    custom_role_id: str | None = column(ID, None, foreign_key="custom_roles.id")
    # A copy of the CUSTOM role's, so that a check of rights reads one row.
    custom_permissions: list[str] | None = column(ARRAY(Text), None)
    status: MemberStatus = column(Text, MemberStatus.ACTIVE)
    rights_version: int = 0  # raised with any change of role or status, which ends open streams
    chat_model: str | None = column(Text, None)  # None is Auto
    email: str | None = column(Text, None)  # for notifications
    created_at: datetime = column(INSTANT, now)


class Credential(Row):
    """An API key. Without a member it is a workspace key."""

    id: str = column(ID, primary_key=True)
    workspace_id: str = column(ID, foreign_key="workspaces.id")
    member_id: str | None = column(ID, None, foreign_key="members.id")
    name: str = column(Text)
    hash: str = column(Text, unique=True)
    hint: str = column(Text)
    from_settings: bool = False  # ANTIPHON_BOOTSTRAP_KEY
    created_at: datetime = column(INSTANT, now)
    revoked_at: datetime | None = column(INSTANT, None)


class WrappedKey(Row):
    purpose: str = column(Text, primary_key=True)
    wrapped_key: bytes = column(LargeBinary)


workspaces = table_of(Workspace, "workspaces")
custom_roles = table_of(CustomRole, "custom_roles")
_BY_NAME = (text("lower(name)"), "id")
members = table_of(
    Member,
    "members",
    Index("members_external_id", "workspace_id", "external_id", unique=True),
    Index("members_by_name", "workspace_id", *_BY_NAME),
    Index("members_by_status", "workspace_id", "status", *_BY_NAME),
    Index("members_by_role", "workspace_id", "role", *_BY_NAME),
    Index(
        "members_by_custom_role",
        *("custom_role_id", *_BY_NAME),
        postgresql_where=text("custom_role_id IS NOT NULL"),
    ),
    Index(
        "members_by_name_part",
        text("name_parts(workspace_id, lower(name))"),
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
    ),
)
credentials = table_of(Credential, "credentials", Index("credentials_by_member", "member_id"))
keyring = table_of(WrappedKey, "keyring")
