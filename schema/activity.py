"""Activity: what dashboards draw."""

from datetime import date, datetime
from typing import cast

import strawberry

from infra.database import Record
from models.activity import Dimension
from models.agents import DefinitionKind
from models.base import now
from models.runs import RunStatus
from schema.common import Node
from schema.context import Info
from schema.definitions import Definition
from schema.fields import described, optional, or_none
from schema.routines import present_definition
from schema.runs import Run
from schema.scalars import Long
from schema.sessions import Session
from services.activity.buckets import Interval
from services.activity.following import Change
from services.activity.series import Scope
from services.activity.summaries import Summary
from services.definition_lists import definitions_by_id
from services.errors import not_found
from services.session_lists import sessions_by_id

strawberry.enum(
    Interval, name="ActivityInterval", description="A bucket's length. Weeks start on Monday."
)
strawberry.enum(Dimension, name="ActivityGroup", description="What a series can be split by.")
_ESTIMATE = (
    "time from start to end of COMPLETED and FAILED runs. From a histogram: within 5% or 1 ms."
)


@strawberry.type(
    description="How a routine or an agent has been running. SKIPPED runs don't count."
)
class ActivitySummary(Node):
    row: strawberry.Private[Summary]
    definition_id: strawberry.ID = described("The id of `definition`.")
    last_run_at: datetime | None = described("When its newest run was queued.")
    last_run_status: RunStatus | None = described("That run's status.")
    last_run_error: str | None = described(
        "If that run FAILED, 200 characters of the reason, unless its content is withheld."
    )
    running_count: int = described("Its runs that are QUEUED, RUNNING or WAITING.")
    week_run_count: int = described("Its runs that were queued in the last 168 hours.")
    week_failed_count: int = described("How many of those FAILED.")

    @strawberry.field(description="The routine or agent.")
    async def definition(self, info: Info) -> Definition:
        if row := await info.context.one(definitions_by_id, self.definition_id):
            return present_definition(row)
        raise not_found("agent or routine")

    @strawberry.field(description="The newest run's session, if the caller may open it.")
    async def last_run_session(self, info: Info) -> Session | None:
        row = await info.context.one(sessions_by_id, self.row.last_session_id)
        return Session.of(row) if row else None

    @staticmethod
    def of(row: Summary) -> "ActivitySummary":
        return ActivitySummary(
            row=row,
            id=strawberry.ID(row.id),
            definition_id=strawberry.ID(row.definition_id),
            last_run_at=row.last_run_at,
            last_run_status=row.last_run_status,
            last_run_error=row.last_run_error,
            running_count=row.open_count,
            week_run_count=row.week_run_count,
            week_failed_count=row.week_failed_count,
        )


@strawberry.type(description="A routine's runs on one day. SKIPPED runs don't count.")
class DailyActivity:
    """The service's `Day` stands for it as it is, since an answer can hold tens of thousands."""

    definition_id: strawberry.ID = described("The routine.")
    day: date = described("The UTC day on which the runs were queued.")
    run_count: int = described("Its runs.")
    failed_count: int = described("How many of them FAILED.")
    id: strawberry.ID = described("The same for one routine and day, so that a cache can merge it.")


@strawberry.type(description="The runs queued in one bucket of time. SKIPPED runs don't count.")
class ActivityPoint:
    """The service's `Point` stands for it as it is, for the same reason."""

    starts_at: datetime = described("The bucket's start, which for the first may precede `since`.")
    group: str | None = described(
        "The definition's id, the model, the source or the status. Null without `groupBy`, and "
        "for runs that no model has answered."
    )
    run_count: int = described("The runs, ended or not.")
    failed_count: int = described("How many of them FAILED.")
    success_rate: float | None = described("COMPLETED over COMPLETED and FAILED, if there are any.")
    p50_duration_ms: float | None = described(f"The median {_ESTIMATE}")
    p95_duration_ms: float | None = described(f"The 95th percentile of the {_ESTIMATE}")
    input_tokens: Long = described("Tokens sent to models.")
    output_tokens: Long = described("Tokens that models wrote.")
    cost_usd: float = described("From list prices, of the runs whose price is known.")
    unpriced_count: int = described("The runs that `costUsd` leaves out.")


@strawberry.type(description="The FAILED runs that share an error.")
class FailureGroup:
    code: str = described("The error's code.")
    message: str = described("The first 200 characters of its message.")
    count: int = described("How many runs failed with it.")
    definition_ids: list[strawberry.ID] = described("The routines and agents whose runs they are.")
    first_at: datetime = described("When the oldest of them was queued.")
    last_at: datetime = described("When the newest of them was queued.")

    @staticmethod
    def of(row: Record) -> "FailureGroup":
        return FailureGroup(**{**row, "definition_ids": sorted(row["definition_ids"])})


@strawberry.input(description="The runs to add up, by the time they were queued.")
class ActivityFilter:
    since: datetime = described("Those at or after this.")
    until: datetime | None = optional("Those before this. Now, if left out.")
    definition_id: strawberry.ID | None = optional("Only this routine's or agent's.")
    definition_kind: DefinitionKind | None = optional("Only those of routines, or of agents.")

    def scope(self) -> Scope:
        until = or_none(self.until) or now()
        return Scope(self.since, until, or_none(self.definition_id), or_none(self.definition_kind))


@strawberry.type(description="What a dashboard should replace, each by its `id`.")
class ActivityChange:
    rendered: strawberry.Private[dict[object, bytes]]
    summary: ActivitySummary | None = described("A new or changed summary.")
    day: DailyActivity | None = described("The run's day, or a day of a restored routine.")
    run: Run | None = described("A new or changed run. States that pass quickly are left out.")
    removed_definition_id: strawberry.ID | None = described("Drop its summary, days and runs.")

    @staticmethod
    def of(change: Change) -> "ActivityChange":
        removed = change.removed_definition_id
        return ActivityChange(
            rendered={},
            summary=ActivitySummary.of(change.summary) if change.summary else None,
            day=cast(DailyActivity | None, change.day),
            run=Run.of(change.run) if change.run else None,
            removed_definition_id=strawberry.ID(removed) if removed else None,
        )
