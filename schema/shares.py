"""Access to agents and routines."""

from datetime import datetime

import strawberry

from models import agents as rows
from schema.context import Info
from schema.fields import described
from schema.members import Member

strawberry.enum(
    rows.Visibility,
    description="Who sees an agent or a routine: the WORKSPACE, or if it is PRIVATE only its owner "
    "and those whom it is shared with. Admins are no exception.",
)
strawberry.enum(
    rows.AccessLevel,
    description="VIEW shows a definition and that it runs. USE also chats with it or runs it, and "
    "EDIT also changes or deletes it. None of them adds to what a member's role permits.",
)


@strawberry.type(description="One member's access to a private agent or routine.")
class Share:
    member_id: strawberry.Private[str]
    level: rows.AccessLevel = described("What they may do with it.")
    created_at: datetime = described("When it was first shared with them.")

    @strawberry.field(description="Who has it.")
    async def member(self, info: Info) -> Member:
        member = await Member.load(info, self.member_id)
        assert member is not None
        return member

    @staticmethod
    def of(row: rows.Share) -> "Share":
        return Share(member_id=row.member_id, level=row.level, created_at=row.created_at)


@strawberry.input(description="Names an agent or a routine.")
class DefinitionIdInput:
    definition_id: strawberry.ID = described("The agent or routine.")


@strawberry.input(description="Who is to see an agent or a routine.")
class SetVisibilityInput(DefinitionIdInput):
    visibility: rows.Visibility = described("WORKSPACE also removes all its shares.")


@strawberry.input(description="Access to a private agent or routine, which can have 2,000 shares.")
class ShareDefinitionInput(DefinitionIdInput):
    member_ids: list[strawberry.ID] = described("1 to 500 members, other than its owner.")
    level: rows.AccessLevel = described("It replaces any level that they had.")


@strawberry.input(description="A share to withdraw.")
class UnshareDefinitionInput(DefinitionIdInput):
    member_id: strawberry.ID = described("Whose. If they have none, nothing changes.")
