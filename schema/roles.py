"""The role table: built-in roles, custom roles, and what each permission means."""

import strawberry

from models import people as rows
from schema.common import Node
from schema.fields import described, optional

strawberry.enum(
    rows.Role,
    description="What a member may do. A GUEST only chats, a VIEWER only reads, a MEMBER does both "
    "and defines agents, an ADMIN also manages members and credentials, and an OWNER also roles "
    "and the workspace. CUSTOM stands for one of the workspace's own roles.",
)


@strawberry.type(description="One thing that a role can allow.")
class PermissionInfo:
    name: str = described("As in `viewer.permissions`, such as `tokens:mint`.")
    description: str = described("What it allows.")


@strawberry.type(description="A role that every workspace has.")
class BuiltInRole:
    role: rows.Role = described("Its name.")
    permissions: list[str] = described("What it allows.")


@strawberry.type(description="A workspace's own set of permissions.")
class CustomRole(Node):
    name: str = described("The name to show.")
    permissions: list[str] = described("What it allows.")

    @staticmethod
    def of(row: rows.CustomRole) -> "CustomRole":
        return CustomRole(id=strawberry.ID(row.id), name=row.name, permissions=row.permissions)


@strawberry.type(description="The roles that a member can be given.")
class RoleTable:
    permissions: list[PermissionInfo] = described("Every permission that there is.")
    built_in: list[BuiltInRole] = described("The five fixed roles.")
    custom: list[CustomRole] = described("The workspace's own, oldest first. At most 100.")


@strawberry.input(description="A new custom role.")
class CreateCustomRoleInput:
    name: str = described("1 to 128 characters. No other role may have it, in any letter case.")
    permissions: list[str] = described("Any that the caller holds, and `audit`.")


@strawberry.input(description="Changes to a custom role. What is null or omitted stays.")
class UpdateCustomRoleInput:
    custom_role_id: strawberry.ID = described("The role.")
    name: str | None = optional("1 to 128 characters.")
    permissions: list[str] | None = optional("Replaces them, for all its members at once.")


@strawberry.input(description="Names a custom role.")
class CustomRoleIdInput:
    custom_role_id: strawberry.ID = described("The role.")


@strawberry.type(description="A custom role after a change.")
class CustomRolePayload:
    custom_role: CustomRole = described("The role as it is now.")
