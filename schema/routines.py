"""Routines."""

import strawberry
from strawberry.scalars import JSON

from models import agents as rows
from schema.agents import Agent
from schema.content import AnswerChecks, Content, ContentInput, CriticInput
from schema.context import Info
from schema.definitions import Definition, definition_fields
from schema.fields import described, optional
from schema.triggers import ScheduleInput

_REMOVED = "The groups and host tools that this change took away, by setting `runFor: AUDIENCE`."


@strawberry.type(description="A definition that a trigger, a schedule or a person starts runs of.")
class Routine(Definition, Content, AnswerChecks):
    @strawberry.field(description="Whether its schedule or any of its triggers is enabled.")
    async def active(self, info: Info) -> bool:
        return any(row.enabled for row in await self.all_triggers(info))

    @staticmethod
    def of(row: rows.Definition) -> "Routine":
        return Routine(**definition_fields(row))


def present_definition(row: rows.Definition) -> Definition:
    return Agent.of(row) if row.kind == rows.DefinitionKind.AGENT else Routine.of(row)


@strawberry.input
class RoutineContentInput(ContentInput):
    output_schema: JSON | None = optional(
        "A JSON Schema of type `object`, up to 32 KB, that each run's output must fit."
    )
    critic: CriticInput | None = optional("Reviews each run's final answer.")


@strawberry.input(description="A new routine. It is off, and its `tokenBudget` is 2 million.")
class CreateRoutineInput(RoutineContentInput):
    name: str = described("Up to 128 characters. A blank one becomes “Untitled routine”.")
    instructions: str | None = described("The system prompt, up to 100,000 characters.", default="")
    visibility: rows.Visibility | None = optional(
        "The default is WORKSPACE. PRIVATE needs a person."
    )
    schedule: ScheduleInput | None = optional("It is stored switched off.")


@strawberry.input(description="Changes to a routine. An omitted field stays; null resets one.")
class UpdateRoutineInput(RoutineContentInput):
    routine_id: strawberry.ID = described("The routine to change.")
    expected_version: int | None = optional("Refuse with CONFLICT unless it is at this version.")
    name: str | None = optional("Up to 128 characters.")
    instructions: str | None = optional("The system prompt, up to 100,000 characters.")


@strawberry.input(description="Switches a routine's schedule and all its triggers together.")
class SetRoutineActiveInput:
    routine_id: strawberry.ID = described("The routine.")
    active: bool = described("True needs `agents:manage`, and something that can fire.")


@strawberry.input(description="Names a routine.")
class RoutineIdInput:
    routine_id: strawberry.ID = described("The routine to act on.")


@strawberry.type(description="A routine after a change.")
class RoutinePayload:
    routine: Routine = described("The routine as it is now.")
    removed_grants: list[str] = described(_REMOVED, default_factory=list)


@strawberry.type(description="An agent or a routine after a change.")
class DefinitionPayload:
    definition: Definition = described("It as it is now.")
    removed_grants: list[str] = described(_REMOVED, default_factory=list)
