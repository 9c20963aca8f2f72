"""Fields about runs."""

from typing import Annotated

import strawberry

from schema.common import Connection
from schema.context import Info, acting
from schema.fields import (
    DEFAULT_PAGE_SIZE,
    After,
    First,
    Id,
    Input,
    about,
    given,
    or_none,
    page_size,
)
from schema.runs import Run, RunFilter, RunIdInput, RunPayload, RunRoutineInput
from services.runs import cancelling, queueing, reading


@strawberry.type
class RunQueries:
    @strawberry.field(description="A run, or null if the caller can see none with this id.")
    async def run(self, info: Info, id: Id) -> Run | None:
        row = await info.context.one(reading.runs_by_id, id)
        return Run.of(row) if row else None

    @strawberry.field(description="Runs, newest first. Guests see none.")
    async def runs(
        self,
        info: Info,
        filter: Annotated[RunFilter, about("Which ones.")],
        first: First = DEFAULT_PAGE_SIZE,
        after: After = strawberry.UNSET,
    ) -> Connection[Run]:
        page = await reading.list_runs(
            *acting(info), given(filter), page_size(first), or_none(after)
        )
        return Connection(page=page, present=Run.of)


@strawberry.type
class RunMutations:
    @strawberry.mutation(
        description="Queues a run of a routine. Needs `agents:manage`, and USE of a private one."
    )
    async def run_routine(self, info: Info, input: Input[RunRoutineInput]) -> RunPayload:
        row = await queueing.run_routine(
            *acting(info), input.routine_id, or_none(input.input), or_none(input.idempotency_key)
        )
        return RunPayload(run=Run.of(row))

    @strawberry.mutation(
        description="Ends a run. Anyone but its own person needs `agents:manage`, and to be able "
        "to edit its definition if that is private."
    )
    async def cancel_run(self, info: Info, input: Input[RunIdInput]) -> RunPayload:
        return RunPayload(run=Run.of(await cancelling.cancel_run(*acting(info), input.run_id)))
