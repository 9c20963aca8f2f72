"""The people of a workspace."""

import strawberry

from models import people as rows
from schema.common import Node
from schema.context import Info
from schema.fields import described, optional
from schema.roles import CustomRole
from services.people import members_named
from services.roles import custom_roles_by_id

strawberry.enum(
    rows.MemberStatus,
    description="Only an ACTIVE member gets in. A SUSPENDED one can be reinstated. "
    "A REMOVED one stays only as a name in transcripts.",
)


@strawberry.type(description="A person in a workspace.")
class Member(Node):
    name: str = described("The name to show.")
    external_id: str | None = described("The person's id in the host application, if any.")
    role: rows.Role = described("What the member may do. GUEST once they are removed.")
    status: rows.MemberStatus = described("Whether they can get in.")
    custom_role_id: strawberry.Private[str | None]

    @strawberry.field(description="Their role, if it is CUSTOM. Another's needs `members:read`.")
    async def custom_role(self, info: Info) -> CustomRole | None:
        row = await info.context.one(custom_roles_by_id, self.custom_role_id)
        return CustomRole.of(row) if row else None

    @staticmethod
    def of(row: rows.Member) -> "Member":
        return Member(
            id=strawberry.ID(row.id),
            name=row.name,
            external_id=row.external_id,
            role=row.role,
            status=row.status,
            custom_role_id=row.custom_role_id,
        )

    @staticmethod
    async def load(info: Info, member_id: str | None) -> "Member | None":
        row = await info.context.one(members_named, member_id)
        return Member.of(row) if row else None


@strawberry.input(description="Narrows the list of members. All that is given must hold.")
class MemberFilter:
    search: str | None = optional(
        "Part of a name in any letter case, or a whole external id. Up to 256 characters."
    )
    role: rows.Role | None = optional("Only those with this role.")
    custom_role_id: strawberry.ID | None = optional("Only those with this custom role.")
    status: rows.MemberStatus | None = optional("Omitted means all but the removed.")


@strawberry.input(description="A new member.")
class AddMemberInput:
    name: str = described("1 to 128 characters.")
    role: rows.Role | None = optional("Omitted means MEMBER, unless `customRoleId` is given.")
    custom_role_id: strawberry.ID | None = optional("Gives a custom role. Needs `roles:manage`.")
    external_id: str | None = optional("Their id in the host application, 1 to 256 characters.")
    with_key: bool | None = described(
        "True also makes their first personal key, which cannot be had later.", default=False
    )


@strawberry.type(description="A new member, and their way in.")
class AddMemberPayload:
    member: Member = described("The new member.")
    secret: str | None = described("Their key, if `withKey` was set. It is never shown again.")


@strawberry.input(description="Changes to a member. What is omitted stays.")
class UpdateMemberInput:
    member_id: strawberry.ID = described("The member.")
    name: str | None = optional("1 to 128 characters.")
    role: rows.Role | None = optional("Gives a built-in role.")
    custom_role_id: strawberry.ID | None = optional("Gives a custom role. Needs `roles:manage`.")
    external_id: str | None = optional(
        "1 to 256 characters, or null to clear it. Another's can be set only by someone who could "
        "mint their tokens, and a first one only if they have never had a key."
    )


@strawberry.input(description="Names a member.")
class MemberIdInput:
    member_id: strawberry.ID = described("The member.")


@strawberry.type(description="A member after a change.")
class MemberPayload:
    member: Member = described("The member as they are now.")
