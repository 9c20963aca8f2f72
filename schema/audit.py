"""The audit log, and sessions without their content."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from models import audit as rows
from models.sessions import SessionKind, SessionPhase
from schema.agents import Agent
from schema.common import Node, Usage
from schema.context import Info
from schema.fields import described, optional
from schema.members import Member
from schema.routines import Routine
from services.agents import agents_by_id
from services.audit import sessions
from services.routines import routines_by_id


@strawberry.type(description="One use of a sensitive right. Seeing it needs `audit`.")
class AuditEntry(Node):
    actor_id: strawberry.Private[str | None]
    action: str = described("What was done, such as `transcript.read`. More will be added.")
    target_id: strawberry.ID = described("What it was done to, which may no longer exist.")
    credential_id: strawberry.ID | None = described("The key or issuer behind the request, if any.")
    detail: JSON = described("An object of strings, which depend on the action.")
    created_at: datetime = described("When it was done.")

    @strawberry.field(description="Who did it. Null if no person did, as with a workspace key.")
    async def actor(self, info: Info) -> Member | None:
        return await Member.load(info, self.actor_id)

    @staticmethod
    def of(row: rows.AuditEntry) -> "AuditEntry":
        return AuditEntry(
            id=strawberry.ID(row.id),
            actor_id=row.actor_id,
            action=row.action,
            target_id=strawberry.ID(row.target_id),
            credential_id=strawberry.ID(row.credential_id) if row.credential_id else None,
            detail=JSON(row.detail),
            created_at=row.created_at,
        )


@strawberry.input(description="Narrows the audit log. Every field that is given must match.")
class AuditFilter:
    action: str | None = optional("Only entries with exactly this action.")
    actor_id: strawberry.ID | None = optional("Only what this member did.")
    target_id: strawberry.ID | None = optional("Only what was done to this.")


@strawberry.type(description="Anyone's session, without its title or anything said in it.")
class SessionSummary:
    row: strawberry.Private[sessions.SessionSummary]
    session_id: strawberry.ID = described("Its id. Knowing it does not open the session.")
    kind: SessionKind = described("Whether a person or a run opened it.")
    phase: SessionPhase = described("Whether a turn runs, or something is awaited.")
    message_count: int = described("How many messages have joined its transcript.")
    invited_count: int = described("How many people take part besides its owner.")
    created_at: datetime = described("When it was made.")
    last_activity_at: datetime = described("When a message last joined its transcript.")
    archived_at: datetime | None = described("When it was archived, if it is.")

    @strawberry.field(description="The total of all its model calls.")
    def usage(self) -> Usage:
        return Usage.of(self.row.usage)

    @strawberry.field(description="Null for a run that acts for no person.")
    async def owner(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.owner_id)

    @strawberry.field(description="Its agent, if it has one that the caller can see.")
    async def agent(self, info: Info) -> Agent | None:
        row = await info.context.one(agents_by_id, self.row.definition_id)
        return Agent.of(row) if row else None

    @strawberry.field(description="Its routine, if it has one that the caller can see.")
    async def routine(self, info: Info) -> Routine | None:
        row = await info.context.one(routines_by_id, self.row.definition_id)
        return Routine.of(row) if row else None

    @staticmethod
    def of(row: sessions.SessionSummary) -> "SessionSummary":
        return SessionSummary(
            row=row,
            session_id=strawberry.ID(row.id),
            kind=row.kind,
            phase=row.phase,
            message_count=row.next_position,
            invited_count=row.invited_count,
            created_at=row.created_at,
            last_activity_at=row.last_activity_at,
            archived_at=row.archived_at,
        )
