"""Fields about routines."""

import asyncio
from datetime import datetime
from typing import Annotated

import strawberry

from models.base import now
from models.triggers import Schedule
from schema.common import Connection, DeletePayload
from schema.context import Info, acting
from schema.fields import DEFAULT_PAGE_SIZE, After, First, Id, Input, about, or_none, page_size
from schema.routines import (
    CreateRoutineInput,
    Routine,
    RoutineIdInput,
    RoutinePayload,
    SetRoutineActiveInput,
    UpdateRoutineInput,
)
from services import cron, definition_lists, definitions, routines


@strawberry.type
class RoutineQueries:
    @strawberry.field(description="A routine, or null if the caller can see none with this id.")
    async def routine(self, info: Info, id: Id) -> Routine | None:
        row = await info.context.one(routines.routines_by_id, id)
        return Routine.of(row) if row else None

    @strawberry.field(description="The workspace's routines, newest first. Guests see none.")
    async def routines(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Routine]:
        page = await definition_lists.list_definitions(
            *acting(info), routines.ROUTINE, page_size(first), or_none(after)
        )
        return Connection(page=page, present=Routine.of)

    @strawberry.field(description="The instants at which a schedule would fire.")
    async def next_occurrences(
        self,
        expression: Annotated[
            str, strawberry.argument(name="cron", description="As in a schedule.")
        ],
        timezone: Annotated[str, about("The IANA zone to read it in.")],
        after: Annotated[datetime | None, about("Strictly after this, or now.")] = strawberry.UNSET,
        count: Annotated[int | None, about("How many, 1 to 100.")] = 5,
    ) -> list[datetime]:
        schedule, count = Schedule(expression, timezone), 5 if count is None else count
        return await asyncio.to_thread(cron.preview, schedule, after or now(), count)


@strawberry.type
class RoutineMutations:
    @strawberry.mutation(description="Defines a routine, as its version 1.")
    async def create_routine(self, info: Info, input: Input[CreateRoutineInput]) -> RoutinePayload:
        schedule = input.schedule.schedule() if input.schedule else None
        row, removed = await routines.create_routine(
            *acting(info), input.content(), schedule, or_none(input.visibility)
        )
        return RoutinePayload(routine=Routine.of(row), removed_grants=removed)

    @strawberry.mutation(
        description="Changes a routine. Whoever changes more than its name or description becomes "
        "the author of its schedule and triggers."
    )
    async def update_routine(self, info: Info, input: Input[UpdateRoutineInput]) -> RoutinePayload:
        row = await routines.update_routine(
            *acting(info), input.routine_id, input.content(), or_none(input.expected_version)
        )
        return RoutinePayload(routine=Routine.of(row))

    @strawberry.mutation(description="Switches a routine on or off.")
    async def set_routine_active(
        self, info: Info, input: Input[SetRoutineActiveInput]
    ) -> RoutinePayload:
        row = await routines.set_active(*acting(info), input.routine_id, input.active)
        return RoutinePayload(routine=Routine.of(row))

    @strawberry.mutation(
        description="Hides a routine and its runs, and cancels those still queued."
    )
    async def delete_routine(self, info: Info, input: Input[RoutineIdInput]) -> DeletePayload:
        await definitions.delete(*acting(info), input.routine_id, routines.ROUTINE)
        return DeletePayload(deleted_id=input.routine_id)

    @strawberry.mutation(description="Brings a deleted routine back, switched off.")
    async def restore_routine(self, info: Info, input: Input[RoutineIdInput]) -> RoutinePayload:
        row = await routines.restore_routine(*acting(info), input.routine_id)
        return RoutinePayload(routine=Routine.of(row))
