"""The people of a workspace."""

import strawberry

from models import people as rows
from schema.common import Node
from schema.context import Info
from schema.fields import described
from services.people import members_named

strawberry.enum(
    rows.Role,
    description="What a member may do. A GUEST only chats, a VIEWER only reads, a MEMBER does both "
    "and defines agents, and an ADMIN or OWNER also edits any agent and issues credentials.",
)


@strawberry.type(description="A person in a workspace.")
class Member(Node):
    name: str = described("The name to show.")
    external_id: str | None = described("The person's id in the host application, if any.")
    role: rows.Role = described("What the member may do.")

    @staticmethod
    def of(row: rows.Member) -> "Member":
        return Member(
            id=strawberry.ID(row.id), name=row.name, external_id=row.external_id, role=row.role
        )

    @staticmethod
    async def load(info: Info, member_id: str | None) -> "Member | None":
        row = await info.context.one(members_named, member_id)
        return Member.of(row) if row else None
