"""Runs."""

from datetime import datetime

import strawberry
from strawberry.scalars import JSON

from models import runs as rows
from models.agents import DefinitionKind
from schema.common import Node, Usage
from schema.context import Info
from schema.definitions import Definition
from schema.fields import described, optional
from schema.members import Member
from schema.messages import Failure
from schema.routines import present_definition
from schema.sessions import Session
from services.definition_lists import definitions_by_id
from services.errors import not_found
from services.runs.reading import WithheldRun
from services.session_lists import sessions_by_id

strawberry.enum(
    rows.RunStatus,
    description="WAITING is for a person. SKIPPED is an occurrence that was due and did not run.",
)
strawberry.enum(rows.RunSource, description="What started a run.")


@strawberry.type(description="One piece of unattended work by a routine or an agent.")
class Run(Node):
    row: strawberry.Private[rows.Run]
    status: rows.RunStatus = described("How far it has got.")
    source: rows.RunSource = described("What started it.")
    version: int = described("The version of its definition that it runs.")
    trigger_id: strawberry.ID | None = described("The trigger that fired it, if one did.")
    input: JSON | None = described(
        "What it was started with. Of a record's change, a caller who cannot read that in the "
        "record's history gets only `event`, `objectType` and `record.id`, unless it acts for them."
        " Of a tool's launch, `arguments` is null where `hideToolDetails` hides that call's."
    )
    output: JSON | None = described("Its final answer, once it has COMPLETED.")
    content_withheld: bool = described(
        "If true, `input`, `output` and `error` are null because they are only for the person "
        "whom it acts for: its definition is private, it ran for an audience, or a private record "
        "led to it."
    )
    created_at: datetime = described("When it was queued.")
    started_at: datetime | None = described("When it left the queue.")
    ended_at: datetime | None = described("When it ended.")

    @strawberry.field(description="Why it FAILED or was SKIPPED.")
    def error(self) -> Failure | None:
        return Failure.of(self.row.error)

    @strawberry.field(description="The total of its model calls.")
    def usage(self) -> Usage:
        return Usage.of(self.row.usage)

    @strawberry.field(description="The routine or agent.")
    async def definition(self, info: Info) -> Definition:
        if row := await info.context.one(definitions_by_id, self.row.definition_id):
            return present_definition(row)
        raise not_found("run")

    @strawberry.field(description="Whose rights it uses. Null if a workspace key is behind it.")
    async def acts_for(self, info: Info) -> Member | None:
        return await Member.load(info, self.row.acts_for_id)

    @strawberry.field(
        description="Null unless it has started and acts for the caller. If it acts for no "
        "person, those who can edit its definition see it."
    )
    async def session(self, info: Info) -> Session | None:
        row = await info.context.one(sessions_by_id, self.row.session_id)
        return Session.of(row) if row else None

    @staticmethod
    def of(row: rows.Run) -> "Run":
        fired = row.trigger_id if row.source == rows.RunSource.TRIGGER else None
        return Run(
            row=row,
            id=strawberry.ID(row.id),
            status=row.status,
            source=row.source,
            version=row.version,
            trigger_id=strawberry.ID(fired) if fired else None,
            input=row.input,
            output=row.output if row.status == rows.RunStatus.COMPLETED else None,
            content_withheld=isinstance(row, WithheldRun),
            created_at=row.created_at,
            started_at=row.started_at,
            ended_at=row.ended_at,
        )


@strawberry.input(description="Narrows a list of runs. It needs a definition or a kind.")
class RunFilter:
    definition_id: strawberry.ID | None = optional("Only this routine's or agent's.")
    definition_kind: DefinitionKind | None = optional("Only those of routines, or of agents.")
    status: rows.RunStatus | None = optional("Only those with this status.")
    source: rows.RunSource | None = optional("Only those started this way.")
    since: datetime | None = optional("Only those queued at or after this.")
    until: datetime | None = optional("Only those queued before this.")


@strawberry.input(description="A run to start by hand, with the caller's rights.")
class RunRoutineInput:
    routine_id: strawberry.ID = described("The routine, which may be on or off.")
    input: JSON | None = optional("Up to 256 KB. The model reads it as data.")
    idempotency_key: str | None = optional(
        "Up to 256 characters. Using it again starts no new run."
    )


@strawberry.input(description="Names a run.")
class RunIdInput:
    run_id: strawberry.ID = described("The run to act on.")


@strawberry.type(description="A run after a change.")
class RunPayload:
    run: Run = described("The run as it is now.")
