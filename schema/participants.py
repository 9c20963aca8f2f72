"""The people in a session, and the rows that record changes to it."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

import strawberry

from models import sessions as rows
from models.parts import ChangeKind, ChangePart
from schema.context import Info
from schema.fields import described, optional, or_none
from schema.members import Member
from schema.subjects import SubjectPart
from services import participants

strawberry.enum(
    rows.ParticipantRole,
    description="VIEW reads, POST also talks to people, and ASK also reaches the agent.",
)
strawberry.enum(
    rows.SessionMode,
    description="In DISCUSSION only a message with `ask: true` wakes the agent. UNDECIDED acts "
    "as ASSISTANT, where every message does.",
)


async def members_of(info: Info, ids: Sequence[str]) -> list[Member]:
    return [each for each in await asyncio.gather(*(Member.load(info, i) for i in ids)) if each]


@strawberry.type(description="One person in a session.")
class Participant:
    row: strawberry.Private[rows.Participant]
    role: rows.ParticipantRole = described("What they may do. The owner has ASK.")
    invited_at: datetime | None = described("When they were added. Null for the owner.")

    @strawberry.field(description="Who it is.")
    async def member(self, info: Info) -> Member:
        (member,) = await members_of(info, [self.row.member_id])
        return member

    @staticmethod
    def of(row: rows.Participant) -> "Participant":
        return Participant(row=row, role=row.role, invited_at=row.invited_at)


@strawberry.type(description="How the caller came into someone else's session.")
class Invitation:
    note: str | None = described("The owner's words to them.")
    invited_at: datetime = described("When they were added.")
    opened: bool = described("Whether they have since marked it read, or written in it.")

    @staticmethod
    def of(row: rows.Participant) -> "Invitation | None":
        if row.invited_at is None:
            return None
        return Invitation(note=row.note, invited_at=row.invited_at, opened=row.read_position > 0)


@strawberry.enum(description="People were ADDED or REMOVED, or one's ROLE changed.")
class ParticipantChange(StrEnum):
    ADDED = "ADDED"
    REMOVED = "REMOVED"
    ROLE = "ROLE"


@strawberry.type(description="The message's author changed who takes part.")
class ParticipantsPart:
    member_ids: strawberry.Private[tuple[str, ...]]
    change: ParticipantChange = described("What happened.")
    role: rows.ParticipantRole | None = described("Their new role. Null if they were removed.")
    count: int = described("How many people it concerns.")

    @strawberry.field(description="The first 20 of them.")
    async def members(self, info: Info) -> list[Member]:
        return await members_of(info, self.member_ids[:20])


@strawberry.type(description="The message's author changed the session's mode.")
class ModePart:
    mode: rows.SessionMode = described("The new mode.")


@strawberry.type(description="The message's author switched the session's agent.")
class AgentPart:
    agent_name: str | None = described("Its name at the time. Null is the general chat.")


def present_change(part: ChangePart) -> ParticipantsPart | ModePart | AgentPart | SubjectPart:
    if part.kind == ChangeKind.SUBJECT:
        return SubjectPart(record_id=part.value, cleared=part.value is None)
    if part.kind == ChangeKind.MODE:
        return ModePart(mode=rows.SessionMode(part.value or ""))
    if part.kind == ChangeKind.AGENT:
        return AgentPart(agent_name=part.value)
    return ParticipantsPart(
        member_ids=part.member_ids,
        change=ParticipantChange(part.kind),
        role=rows.ParticipantRole(part.value) if part.value else None,
        count=len(part.member_ids),
    )


@strawberry.input(description="One person to invite.")
class InvitationInput:
    member_id: strawberry.ID = described("An active member of the workspace.")
    role: rows.ParticipantRole = described("What they may do.")
    note: str | None = optional("Up to 500 characters, shown only to them.")

    def invitation(self) -> participants.Invitation:
        return participants.Invitation(self.member_id, self.role, or_none(self.note))


@strawberry.input(description="Someone to invite, or a participant's new role.")
class AddParticipantInput(InvitationInput):
    session_id: strawberry.ID = described("A chat of the caller's own.")


@strawberry.input(description="Someone to remove.")
class RemoveParticipantInput:
    session_id: strawberry.ID = described("A chat of the caller's own.")
    member_id: strawberry.ID = described("The participant.")
